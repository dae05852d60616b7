package yamlsplice_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
	"keelson/internal/yaml/yamlsplice"
)

const (
	set    = yamledit.Set
	add    = yamledit.Append
	insert = yamledit.Insert
	remove = yamledit.Remove
)

var cases = []struct {
	name, before string
	action       yamledit.Action
	key, value   string
	want         string
}{
	{"scalar", "a:   1   # c\nb: 2\n", set, "a", "5", "a:   5   # c\nb: 2\n"},
	{"same data", "a: 0x10\nb: yes\n", set, "", "{b: true, a: 16}", "a: 0x10\nb: yes\n"},
	{"single quotes", "a: 'x'\n", set, "a", "it's", "a: 'it''s'\n"},
	{"double quotes", "a: \"x\"\n", set, "a", "z", "a: \"z\"\n"},
	{"the file's quotes", "a: 'x'\n", set, "b", "0123", "a: 'x'\nb: '0123'\n"},
	{"empty value", "a: # c\nb:\n", set, "a", "1", "a: 1 # c\nb:\n"},
	{"anchor stays", "a: &x 1\nb: *x\n", set, "a", "2", "a: &x 2\nb: *x\n"},
	{"alias replaced", "a: &x 1\nb: *x\n", set, "b", "2", "a: &x 1\nb: 2\n"},
	{"alias keeps its data", "a: &x 1\nb: *x\n", set, "", "{a: 2, b: 1}", "a: &x 2\nb: 1\n"},
	{"alias follows", "a: &x 1\nb: &y [*x]\nc: *y\n", set, "", "{a: 2, b: [2], c: [2]}", "a: &x 2\nb: &y [*x]\nc: *y\n"},
	{"merge follows", "a: &x {k: 1, j: 1}\nb: {<<: *x}\nc: *x\n", set, "", "{a: {k: 2}, b: {k: 2}, c: 3}",
		"a: &x {k: 2}\nb: {<<: *x}\nc: 3\n"},
	{"tag goes with its value", "a: !vault |\n  00\nb: 1\n", set, "a", "x", "a: x\nb: 1\n"},
	{"tag survives its own text", "a: !vault |\n  00\nb: 1\n", set, "", `{a: "00\n", b: 2}`, "a: !vault |\n  00\nb: 2\n"},
	{"tag is added", "a: x\nb: [z]\n", set, "", "{a: !Ref x, b: [!Ref z]}", "a: !Ref x\nb: [!Ref z]\n"},
	{"no such date", "a: 1\n", set, "a", "[2024-02-30]", "a:\n  - \"2024-02-30\"\n"},
	{"merge override", "a: &x {k: 1}\nb:\n  <<: *x\n", set, "b.k", "2", "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"},
	{"merge kept", "a: &x {k: 1}\nb:\n  <<: *x\n", set, "b", "{k: 1, j: 2}", "a: &x {k: 1}\nb:\n  <<: *x\n  j: 2\n"},
	{"duplicates elsewhere", "a: 1\na: 2\nb: 1\n", set, "b", "2", "a: 1\na: 2\nb: 2\n"},
	{"integer key", "80: a\n", set, "80", "b", "80: b\n"},
	{"directive and escape", "%YAML 1.2\n---\na: \"\\/\"\nb: \\/\n", set, "c", "1",
		"%YAML 1.2\n---\na: \"\\/\"\nb: \\/\nc: 1\n"},
	{"BOM, CRLF, no final newline", "\ufeffé: 1\r\nb: 2", set, "c.d", "1", "\ufeffé: 1\r\nb: 2\r\nc:\r\n  d: 1"},
	{"lone CR", "a: 1\rb: 2\r", set, "c", "1", "a: 1\rb: 2\rc: 1\r"},
	{"only comments", "# c\n", set, "a", "1", "# c\na: 1\n"},
	{"empty document", "---\n# c\n...\n", set, "a", "1", "---\n# c\na: 1\n...\n"},

	{"above the next section", "a:\n  x: 1\n\n# b\nb: 1\n", set, "a.z", "2", "a:\n  x: 1\n  z: 2\n\n# b\nb: 1\n"},
	{"the file's indentation", "a:\n    l:\n    -   1\n", set, "b.c", "[{d: 1, e: 2}]",
		"a:\n    l:\n    -   1\nb:\n    c:\n    -   d: 1\n        e: 2\n"},
	{"sibling's quotes", "- 'a'\n", add, "", "b", "- 'a'\n- 'b'\n"},
	{"sibling's flow", "- {a: 1}\n", add, "", "a: 2", "- {a: 1}\n- {a: 2}\n"},
	{"insert above a comment", "l:\n  # one\n  - 1\n", insert, "l", "0", "l:\n  - 0\n  # one\n  - 1\n"},
	{"insert in a compact list", "- - 1\n", insert, "[0]", "0", "- - 0\n  - 1\n"},
	{"scalar to map", "a: 1 # c\n", set, "a", "b: 2", "a: # c\n  b: 2\n"},
	{"map to scalar", "a: # c\n  b: 2\nz: 1\n", set, "a", "1", "a: 1 # c\nz: 1\n"},
	{"empty list to block", "a: [] # c\n", add, "a", "x", "a: # c\n  - x\n"},

	{"folded with trailing spaces", "a: x  \n  z \u0085  \u00a0w  # c\n", set, "a", "1", "a: 1  # c\n"},
	{"literal", "a: x # c\n", set, "a", "1\n2\n", "a: | # c\n  1\n  2\n"},
	{"literal keeps its column", "a: |\n      x\n", set, "a", "1\n2", "a: |-\n      1\n      2\n"},
	{"literal clears a comment", "a: x\n  # c\n", set, "a", "1\n2", "a: |-\n    1\n    2\n  # c\n"},
	{"literal cannot end the file", "a: x", set, "a", "1\n2\n", `a: "1\n2\n"`},
	{"after an unfinished literal", "a: |\n  x", set, "b", "1", "a: |-\n  x\nb: 1"},
	{"after kept blank lines", "a: |+\n  x\n\n", set, "b", "1", "a: |+\n  x\n\nb: 1\n"},
	{"comment stays a comment", "a: |\n  x\nb: 1\n  # c\n", remove, "b", "", "a: |\n  x\n# c\n"},

	{"remove own lines", "# a\na:\n  # x\n  x: 1\n# b\nb: 1\n", remove, "a", "", "# a\n# b\nb: 1\n"},
	{"remove the last", "a:\n  # x\n  - 1\nb: 1\n", remove, "a[0]", "", "a: []\n  # x\nb: 1\n"},
	{"remove beside a dash", "- a: 1\n  b: 2\n", remove, "[0].a", "", "- b: 2\n"},
	{"remove before a comment", "- a: 1\n  # b\n  b: 2\n", remove, "[0].a", "", "-\n  # b\n  b: 2\n"},
	{"remove the end of the file", "a: 1\nb:", remove, "b", "", "a: 1"},

	{"similar map", "a: 1 # a\nb: 2 # b\nd: 4 # d\n", set, "", "{a: 1, c: 3, d: 5}", "a: 1 # a\nc: 3\nd: 5 # d\n"},
	{"similar list", "- a # a\n- b # b\n- c # c\n", set, "", "[z, a, c]", "- z\n- a # a\n- c # c\n"},
	{"similar items", "- k: a # a\n  v: 1\n- k: b # b\n  v: 2\n", set, "", "[{k: b, v: 3}]", "- k: b # b\n  v: 3\n"},

	{"flow add", "a: { b: 1 }\n", set, "a.c", "d: [x, 'y,z']", "a: { b: 1, c: { d: [x, \"y,z\"] } }\n"},
	{"flow stays flow", "a: [1, 2]\n", set, "a", "k: v", "a: {k: v}\n"},
	{"flow remove first", "a: [1, 2]\n", remove, "a[0]", "", "a: [2]\n"},
	{"flow remove last", "a: [ 1, 2 ]\n", remove, "a[1]", "", "a: [ 1 ]\n"},
	{"flow lines", "a: [\n  1 # c\n]\n", add, "a", "2", "a: [\n  1, # c\n  2\n]\n"},
	{"flow trailing comma", "a: [\n  1,\n  2, # c\n]\n", remove, "a[1]", "", "a: [\n  1,\n]\n"},
	{"flow pair", "[a: 1]\n", set, "[0].b", "2", "[{a: 1, b: 2}]\n"},
	{"flow key alone", "{a, b}\n", set, "a", "1", "{a: 1, b}\n"},

	{"JSON compact", `{"a":1e3}`, set, "b", "{c: [yes, 2024-01-01]}", `{"a":1e3,"b":{"c":[true,"2024-01-01"]}}`},
	{"JSON tabs", "{\n\t\"a\": \"\\ud83d\\ude00\"\n}\n", set, "b.c", "x",
		"{\n\t\"a\": \"\\ud83d\\ude00\",\n\t\"b\": {\n\t\t\"c\": \"x\"\n\t}\n}\n"},
	{"JSON empty list", "{\n  \"a\": []\n}\n", add, "a", "1", "{\n  \"a\": [\n    1\n  ]\n}\n"},
	{"JSON remove last", "{\n  \"a\": 1,\n  \"b\": 2\n}\n", remove, "b", "", "{\n  \"a\": 1\n}\n"},
	{"JSON remove only", "{\n  \"a\": 1\n}\n", remove, "a", "", "{}\n"},
}

func TestSplice(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			file, err := yamldoc.Parse(c.before)
			if err != nil {
				t.Fatal(err)
			}
			path, _ := yamlpath.Parse(c.key, ".")
			editor := yamledit.New(file, 0)
			edit := yamledit.Edit{Action: c.action, Path: path, Value: yamldoc.Guess(c.value)}
			if _, err := editor.Apply(edit); err != nil {
				t.Fatal(err)
			}
			got, err := yamlsplice.Splice(file, 0, editor.Root)
			if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestTextThatReadsBackWronglyIsRefused(t *testing.T) {
	file, _ := yamldoc.Parse("a: 1\n")
	root := file.Documents[0]
	for _, text := range []string{"2\nb: 3", "["} {
		lying := &yamldoc.Node{Kind: yamldoc.Int, Text: text}
		got, err := yamlsplice.Splice(file, 0, root.WithItems([]*yamldoc.Node{root.Items[0], lying}))
		if got != "" || !errors.Is(err, yamlsplice.ErrMismatch) || !strings.Contains(err.Error(), "nothing was written") {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}
