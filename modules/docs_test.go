package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/modules/small"
)

var update = flag.Bool("update", false, "rewrite the files that are generated from the Go declarations")

// TestGeneratedModulePages keeps what ansible-doc shows equal to the declarations.
func TestGeneratedModulePages(t *testing.T) {
	for _, module := range modules() {
		want := fmt.Sprintf(`# Generated from the Go declaration by "make docs". The module itself is a binary,
# which the action plugin of the same name runs.

DOCUMENTATION = r"""
%s"""

EXAMPLES = r"""
%s
"""

RETURN = r"""
%s"""
`, toFoldedYAML(t, module.Documentation()), strings.TrimSpace(module.Examples), toFoldedYAML(t, module.Returns()))
		checkGenerated(t, "../plugins/modules/"+module.Name+".py", want)
	}
}

// TestGeneratedVersions gives each release its own tarball, without which ansible-galaxy would keep the last one.
func TestGeneratedVersions(t *testing.T) {
	stated := regexp.MustCompile(`(keelson-kube-|\nversion: )\d+\.\d+\.\d+`)
	for _, name := range []string{
		"galaxy.yml", "README.md", "docs/installing.md", "examples/awx/execution-environment.yml",
	} {
		text, err := os.ReadFile("../" + name)
		if err != nil {
			t.Fatal(err)
		}
		checkGenerated(t, "../"+name, stated.ReplaceAllString(string(text), "${1}"+version))
	}
	if changes, _ := os.ReadFile("../CHANGELOG.md"); !strings.HasPrefix(string(changes), "# Changelog\n\n## "+version) {
		t.Errorf("CHANGELOG.md does not begin with %s", version)
	}
}

// TestGeneratedRoleFiles keeps each role's defaults and argument specs equal to the declarations.
func TestGeneratedRoleFiles(t *testing.T) {
	const header = "---\n# Generated from the Go declarations by `make docs`.\n# yamllint disable rule:line-length\n"
	for _, role := range roles() {
		defaults := role.Defaults()
		for name, value := range defaults {
			if text, _ := value.(string); strings.Contains(text, "{{") { // so that Jinja's own quotes stay single
				defaults[name] = &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
			}
		}
		checkGenerated(t, "../roles/"+role.Name+"/defaults/main.yml", header+toYAML(t, defaults))
		checkGenerated(t, "../roles/"+role.Name+"/meta/argument_specs.yml", header+toYAML(t, role.ArgumentSpecs()))
	}
}

func variableNames(role operation.Role) (names []string) {
	for _, variable := range role.Variables() {
		names = append(names, variable.Name)
	}
	return names
}

func TestEveryVariableThatIsReadIsDescribed(t *testing.T) {
	for _, role := range roles() {
		described := variableNames(role)
		for _, private := range role.Operations {
			for _, field := range private.Declaration().Fields {
				for _, name := range field.Values {
					if strings.HasPrefix(name, role.Name+"_") && !slices.Contains(described, name) {
						t.Errorf("%s reads %s, which has no tag doc in its role", private.Name, name)
					}
				}
			}
		}
	}
}

// TestGeneratedDeclarations keeps what the plugins fetch equal to what the Go code reads.
func TestGeneratedDeclarations(t *testing.T) {
	declared := map[string]operation.Declaration{}
	for _, private := range operations() {
		declared[private.Name] = private.Declaration()
	}
	variables := map[string][]string{}
	for _, role := range roles() {
		variables[role.Name] = variableNames(role)
	}
	var inSmall []string
	for _, module := range small.Modules() {
		inSmall = append(inSmall, module.Name)
	}
	text, err := json.MarshalIndent(map[string]any{
		"comment":            "Generated from the Go declarations by `make docs`.",
		"endpoint_variables": jsonNames[endpoints.Variables](),
		"endpoint_facts":     jsonNames[endpoints.Facts](),
		"operations":         declared,
		"small_binary":       inSmall,
		"role_variables":     variables,
	}, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	checkGenerated(t, "../plugins/plugin_utils/declarations.json", string(text)+"\n")
}

func jsonNames[Struct any]() (names []string) {
	for field := range reflect.TypeFor[Struct]().Fields() {
		names = append(names, field.Tag.Get("json"))
	}
	return names
}

func checkGenerated(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := os.ReadFile(path)
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("%s is stale; run make docs (-want +got):\n%s", path, diff)
	}
}

func toYAML(t *testing.T, data any) string {
	t.Helper()
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(data); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// toFoldedYAML breaks long texts, which yaml.v3 never does, since ansible-test limits the length of a line.
func toFoldedYAML(t *testing.T, data any) string {
	t.Helper()
	const width = 120
	long := toYAML(t, data)
	var folded strings.Builder
	for line := range strings.Lines(long) {
		indent := strings.Repeat(" ", len(line)-len(strings.TrimLeft(line, " "))+2)
		for len(line) > width {
			cut := strings.LastIndex(line[:width], " ")
			folded.WriteString(line[:cut] + "\n")
			line = indent + line[cut+1:]
		}
		folded.WriteString(line)
	}
	var before, after any
	err := errors.Join(yaml.Unmarshal([]byte(long), &before), yaml.Unmarshal([]byte(folded.String()), &after))
	if diff := cmp.Diff(before, after); err != nil || diff != "" {
		t.Fatalf("folding changed the page: %v\n%s", err, diff)
	}
	return folded.String()
}
