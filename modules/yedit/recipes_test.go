package yedit

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/ansible"
	"keelson/internal/yaml/yamldoc"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// TestRecipes runs each recipe of the manual twice: its task must turn its input into its output, and then rest.
func TestRecipes(t *testing.T) {
	page, err := os.ReadFile("../../docs/yedit.md")
	must(t, err)
	_, section, _ := strings.Cut(string(page), "\n## Recipes\n")
	section, _, _ = strings.Cut(section, "\n## ")
	recipes := strings.Split(section, "\n### ")[1:]
	if len(recipes) == 0 {
		t.Fatal("the page has no recipes")
	}
	for _, recipe := range recipes {
		title, _, _ := strings.Cut(recipe, "\n")
		t.Run(title, func(t *testing.T) {
			blocks := yamlBlock.FindAllStringSubmatch(recipe, -1)
			if len(blocks) != 3 {
				t.Fatalf("it has %d blocks, and needs an input, a task and an output", len(blocks))
			}
			input, task, output := blocks[0][1], blocks[1][1], blocks[2][1]
			src := filepath.Join(t.TempDir(), "file.yaml")
			must(t, os.WriteFile(src, []byte(input), 0o600))
			for _, want := range []string{`{"changed":true`, `{"changed":false`} {
				reply := regexp.MustCompile(`"backup_file":"[^"]*",`).ReplaceAllString(runTask(t, task, src), "")
				got, err := os.ReadFile(src)
				must(t, err)
				diff := cmp.Diff(output, string(got))
				if diff != "" || !strings.HasPrefix(reply, want) || strings.Contains(reply, `"warnings"`) {
					t.Errorf("%s(-want +got):\n%s", reply, diff)
				}
			}
		})
	}
}

// runTask runs the one task of a playbook's text on src, with any backup beside that.
func runTask(t *testing.T, task, src string) string {
	file, err := yamldoc.Parse(task)
	must(t, err)
	var tasks []map[string]json.RawMessage
	must(t, json.Unmarshal(file.Documents[0].AppendJSON(nil), &tasks))
	var reply strings.Builder
	arguments := bytes.NewReader(tasks[0]["keelson.kube.yedit"])
	program := ansible.Program{Modules: []*ansible.Module{Module}, Stdin: arguments, Stdout: &reply}
	if program.Main([]string{"keelson", "yedit", "-", "--src", src, "--backup-dir", ""}) != 0 {
		t.Fatal(reply.String())
	}
	return reply.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
