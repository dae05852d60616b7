package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"
)

var update = flag.Bool("update", false, "rewrite plugins/modules from the Go declarations")

// TestModulePages keeps what ansible-doc shows equal to the declarations.
func TestModulePages(t *testing.T) {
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
`, toYAML(t, module.Documentation()), strings.TrimSpace(module.Examples), toYAML(t, module.Returns()))
		path := "../plugins/modules/" + module.Name + ".py"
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
