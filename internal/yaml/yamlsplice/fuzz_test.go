package yamlsplice_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"unicode/utf8"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
	"keelson/internal/yaml/yamlsplice"
)

// FuzzSplice edits any text anywhere, by any kind of path. The edit may be refused, but what is not
// must be spliced, must read back, and must be stable under the same edit.
func FuzzSplice(f *testing.F) {
	for i, text := range []string{
		"a: 1 # c\nb:\n  - x\n  - {k: [1, 2]}\n",
		"\ufeff%YAML 1.2\r\n---\r\nbase: &b {x: 'y'}\r\nuse:\r\n  <<: *b\r\n  t: !vault |\r\n    00\r\n",
		"- - a: |+\n      x\n\n    b: >-\n      y\n- ? k\n  : v\n- [a: 1, {b, c: }]",
		"{\n\t\"a\": [1e3, \"\\/\"],\n\t\"b\": {}\n}\n",
		"# only\n---\n...\n--- x\n",
		"a: |\n  k: 1 # c\n  l: [x]\nb: \"k: \\u00e9\\n\"\nc: 'k: [1]'\nd: >\n  k:\n    j: 1\n",
		"v: {a:, b:}\nu: [h?x]\nt: |\n  \tx\ns: \"\\ud83d\\ude00\"\n",
	} {
		for action := range uint8(6) {
			for variant := range uint8(variants) {
				f.Add(text, uint16(i)+uint16(action), action, variant, "k: [v, \"a\\nb\"]")
				f.Add(text, uint16(action), action, variant, "one\ntwo\n")
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string, where uint16, action, variant uint8, value string) {
		file, err := yamldoc.Parse(text)
		if err != nil || !utf8.ValidString(value) || len(text) > 2000 {
			return
		}
		paths := pathsIn(file.Documents[0], nil)
		edit := fuzzedEdit(paths[int(where)%len(paths)], yamledit.Action(action%6), variant%variants, value)
		editor := yamledit.New(file, 0)
		if _, err := editor.Apply(edit); errors.Is(err, yamlsplice.ErrMismatch) {
			t.Fatalf("%q: %v", text, err)
		} else if err != nil {
			return
		}
		after, err := yamlsplice.Splice(file, 0, editor.Root)
		if yamldoc.IsLimit(err) {
			return
		} else if err != nil {
			t.Fatalf("%q became %q: %v", text, yamlsplice.Draft(file, 0, editor.Root), err)
		}
		parse := yamldoc.ParseYAML
		if file.JSON {
			parse = yamldoc.ParseJSON
		}
		reread, err := parse(after)
		if err != nil || !yamldoc.Equal(reread.Documents[0], editor.Root) {
			t.Fatalf("%q became %q, which does not hold the edit: %v", text, after, err)
		}
		if changed, _ := yamledit.New(reread, 0).Apply(edit); changed && edit.Action == yamledit.Set {
			t.Fatalf("%q became %q, which the same edit changes again", text, after)
		}
	})
}

// The ways in which the fuzzer varies an edit.
const (
	plainPath = iota
	everyAtEnd
	everyAtStart
	byPrefix
	withinString
	sameType
	variants
)

func fuzzedEdit(path yamlpath.Path, action yamledit.Action, variant uint8, value string) yamledit.Edit {
	edit := yamledit.Edit{Action: action, Path: path, Value: yamldoc.Guess(value), Given: yamldoc.NewString(value)}
	edit.Typing = yamledit.Inferred
	switch every := (yamlpath.Step{Kind: yamlpath.Every}); {
	case variant == everyAtEnd:
		edit.Path = append(edit.Path, every)
	case variant == everyAtStart && len(path) > 0:
		edit.Path = path.Replace(0, every)
	case variant == byPrefix:
		edit.Path = append(edit.Path, yamlpath.Step{Kind: yamlpath.Prefix, Value: fmt.Sprintf("%.1s", value)})
	case variant == withinString:
		edit.Within, edit.Path = path, yamlpath.Path{{Key: "k"}}
	case variant == sameType:
		edit.Typing = yamledit.Same
	}
	if action == yamledit.RemoveFrom { // its turn is used to add a key
		edit.Action, edit.Path = yamledit.Set, append(edit.Path, yamlpath.Step{Key: value})
	}
	return edit
}

func pathsIn(n *yamldoc.Node, here yamlpath.Path) []yamlpath.Path {
	paths := []yamlpath.Path{slices.Clip(here)}
	for i, item := range n.Items {
		step := yamlpath.Step{Kind: yamlpath.Index, Index: i}
		if n.Kind == yamldoc.Map {
			if i%2 == 0 {
				continue
			}
			step = yamlpath.Step{Key: n.Items[i-1].Name()}
		}
		paths = append(paths, pathsIn(item, append(slices.Clip(here), step))...)
	}
	return paths
}
