package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"keelson/internal/endpoints"
	"keelson/internal/operation"
)

var update = flag.Bool("update", false, "rewrite plugins/modules from the Go declarations")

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
`, toYAML(t, module.Documentation()), strings.TrimSpace(module.Examples), toYAML(t, module.Returns()))
		checkGenerated(t, "../plugins/modules/"+module.Name+".py", want)
	}
}

// TestGeneratedDeclarations keeps what the plugins fetch equal to what the Go code reads.
func TestGeneratedDeclarations(t *testing.T) {
	declared := map[string]operation.Declaration{}
	for _, private := range operations() {
		declared[private.Name] = private.Declaration()
	}
	text, err := json.MarshalIndent(map[string]any{
		"comment":            "Generated from the Go declarations by `make docs`.",
		"endpoint_variables": jsonNames[endpoints.Variables](),
		"endpoint_facts":     jsonNames[endpoints.Facts](),
		"operations":         declared,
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
