package yamlsplice_test

import (
	"slices"
	"testing"
	"unicode/utf8"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
	"keelson/internal/yaml/yamlsplice"
)

// FuzzSplice edits any text anywhere. Splice may refuse, but it must not panic, and what it
// returns must hold the edit and be stable under the same edit.
func FuzzSplice(f *testing.F) {
	for i, text := range []string{
		"a: 1 # c\nb:\n  - x\n  - {k: [1, 2]}\n",
		"\ufeff%YAML 1.2\r\n---\r\nbase: &b {x: 'y'}\r\nuse:\r\n  <<: *b\r\n  t: !vault |\r\n    00\r\n",
		"- - a: |+\n      x\n\n    b: >-\n      y\n- ? k\n  : v\n- [a: 1, {b, c: }]",
		"{\n\t\"a\": [1e3, \"\\/\"],\n\t\"b\": {}\n}\n",
		"# only\n---\n...\n--- x\n",
	} {
		for action := range uint8(6) {
			f.Add(text, uint16(i)+uint16(action), action, "k: [v, \"a\\nb\"]")
			f.Add(text, uint16(action), action, "one\ntwo\n")
		}
	}
	f.Fuzz(func(t *testing.T, text string, where uint16, action uint8, value string) {
		file, err := yamldoc.Parse(text)
		if err != nil || !utf8.ValidString(value) || len(text) > 2000 {
			return
		}
		paths := pathsIn(file.Documents[0], nil)
		edit := yamledit.Edit{Path: paths[int(where)%len(paths)], Value: yamldoc.Guess(value)}
		if edit.Action = yamledit.Action(action % 6); edit.Action == yamledit.RemoveFrom {
			edit.Action, edit.Path = yamledit.Set, append(edit.Path, yamlpath.Step{Key: value})
		}
		editor := yamledit.New(file, 0)
		if _, err := editor.Apply(edit); err != nil {
			return
		}
		after, err := yamlsplice.Splice(file, 0, editor.Root)
		if err != nil {
			return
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
