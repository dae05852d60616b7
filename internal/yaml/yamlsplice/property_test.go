package yamlsplice_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
	"keelson/internal/yaml/yamlsplice"
)

var seeds = flag.Uint64("seeds", 6000, "how many documents the property test generates")

// TestRandomEdits makes the same edits to a generated text and to a plain model of it. The text must
// then load as the model, and the top-level entries that no edit named must have kept their bytes.
func TestRandomEdits(t *testing.T) {
	for seed := range *seeds {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		g.step = 2 + g.IntN(3)
		root, text, kept := g.document()
		file, err := yamldoc.Parse(text)
		if err != nil {
			t.Fatalf("seed %d: %v in\n%s", seed, err, text)
		}
		editor := yamledit.New(file, 0)
		for range 1 + g.IntN(5) {
			edit, apply := g.edit(root)
			_, err := editor.Apply(edit)
			if refused := apply(); refused != (err != nil) {
				t.Fatalf("seed %d: edit %d at %s gave %v in\n%s", seed, edit.Action, edit.Path, err, text)
			}
			if len(edit.Path) > 0 && edit.Path[0].Kind == yamlpath.Every {
				clear(kept)
			} else if len(edit.Path) > 0 {
				delete(kept, edit.Path[0].Key)
			}
		}
		got, err := yamlsplice.Splice(file, 0, editor.Root)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s\n--- gave\n%s", seed, err, text, yamlsplice.Draft(file, 0, editor.Root))
		}
		if err := check(text, got, root, kept); err != nil {
			t.Fatalf("seed %d: %v\n%s\n--- gave\n%s", seed, err, text, got)
		}
	}
}

// TestRandomEditsWithin puts a generated text in a string of each style. An edit within that
// must give the very text that it gives alone, and must leave the style and the neighbours.
func TestRandomEditsWithin(t *testing.T) {
	for seed := range *seeds / 3 {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), step: 2}
		root, inner, _ := g.document()
		edit, _ := g.edit(root)
		want, err := edited(inner, edit)
		if err != nil {
			continue
		}
		const head, tail = "# head\ndata:\n  file: ", "\n  next: 1 # stays\n"
		spelled := g.embed(inner)
		edit.Within = yamlpath.Path{{Key: "data"}, {Key: "file"}}
		got, err := edited(head+spelled+tail, edit)
		var loaded struct{ Data struct{ File string } }
		if err == nil {
			err = yaml.Unmarshal([]byte(got), &loaded)
		}
		if err != nil || loaded.Data.File != want || !strings.HasPrefix(got, head) || !strings.HasSuffix(got, tail) {
			t.Fatalf("seed %d: %v\n%s\n--- gave\n%s\n--- want\n%s", seed, err, spelled, got, want)
		}
		mayChange := strings.ContainsFunc(want, yamldoc.NeedsEscape) ||
			spelled[0] == '\'' && blankAtBreak.MatchString(want) ||
			margins(want) != margins(inner) // a block would need another header
		if got[len(head)] != spelled[0] && !mayChange {
			t.Fatalf("seed %d: the style changed\n%s\n--- gave\n%s", seed, spelled, got)
		}
	}
}

// margins returns the blanks before and after text.
func margins(text string) [2]string {
	before, after, _ := strings.Cut(text, strings.TrimSpace(text))
	return [2]string{before, after}
}

// blankAtBreak matches what single quotes cannot hold.
var blankAtBreak = regexp.MustCompile(`[ \t]\n|\n[ \t]`)

// embed spells text as a string in a random style, or as near to that as yaml.v3 can.
func (g *generator) embed(text string) string {
	styles := []yaml.Style{yaml.LiteralStyle, yaml.FoldedStyle, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle}
	encoded, _ := yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Style: styles[g.IntN(4)]})
	spelled := strings.TrimSuffix(string(encoded), "\n")
	var loaded []string
	if yaml.Unmarshal([]byte("  - "+spelled+"\n"), &loaded) != nil || loaded[0] != text {
		return strconv.Quote(text)
	}
	return spelled
}

func edited(text string, edit yamledit.Edit) (string, error) {
	file, err := yamldoc.Parse(text)
	if err != nil {
		return "", err
	}
	editor := yamledit.New(file, 0)
	if _, err := editor.Apply(edit); err != nil {
		return "", err
	}
	return editor.Text()
}

func check(before, after string, want *model, kept map[string]string) error {
	var loaded any
	if err := yaml.Unmarshal([]byte(after), &loaded); err != nil {
		return err
	}
	if diff := cmp.Diff(want.data(), loaded); diff != "" {
		return errors.New("wrong data (-want +got):\n" + diff)
	}
	for _, entry := range kept {
		if !strings.Contains(after, entry) {
			return errors.New("this entry changed:\n" + entry)
		}
	}
	switch {
	case strings.HasPrefix(before, yamldoc.BOM) != strings.HasPrefix(after, yamldoc.BOM):
		return errors.New("the BOM changed")
	case strings.Contains(before, "\r\n") && strings.Count(after, "\n") != strings.Count(after, "\r\n"):
		return errors.New("the line ends changed")
	case strings.HasSuffix(before, "\n") != strings.HasSuffix(after, "\n") && !mayGainNewline(before):
		return errors.New("the final newline changed")
	case json.Valid([]byte(before)) && !json.Valid([]byte(after)):
		return errors.New("it is no longer JSON")
	}
	return nil
}

// mayGainNewline allows for a blank line or a block scalar that ends the file once its last entry is removed.
func mayGainNewline(text string) bool {
	return !strings.HasSuffix(text, "\n") &&
		(strings.Contains(text, "|") || strings.Contains(text, "\n\n") || strings.Contains(text, "\n\r\n"))
}

// document returns a map, its text, and the text of each of its entries.
func (g *generator) document() (root *model, text string, entries map[string]string) {
	root, entries = &model{isMap: true}, map[string]string{}
	for range 1 + g.IntN(4) {
		root.keys, root.items = append(root.keys, g.key()), append(root.items, g.value(3))
	}
	newline := []string{"\n", "\n", "\r\n"}[g.IntN(3)]
	if g.chance(15) {
		encoded, _ := json.Marshal(root.data())
		if g.chance(70) {
			encoded, _ = json.MarshalIndent(root.data(), "", strings.Repeat(" ", g.step))
		}
		text = strings.ReplaceAll(string(encoded), "\u0085", `\u0085`) // yaml.v3, the judge, would fold it
		return root, strings.ReplaceAll(text+"\n", "\n", newline), nil
	}
	text = []string{"", "", "---\n", "# head\n\n", "%YAML 1.1\n--- # start\n"}[g.IntN(5)]
	last := ""
	for i, entry := range g.entries(root, 0) {
		text, last = text+g.between(last, 0)+entry, entry
		entries[root.keys[i]] = strings.ReplaceAll(strings.TrimSuffix(entry, "\n"), "\n", newline)
	}
	if g.chance(25) && !strings.Contains(last, "|") {
		text = strings.TrimSuffix(text, "\n")
	}
	if g.chance(15) {
		text = yamldoc.BOM + text
	}
	return root, strings.ReplaceAll(text, "\n", newline), entries
}

// edit returns a random edit, and a function that makes it to the model unless it must be refused.
func (g *generator) edit(root *model) (edit yamledit.Edit, apply func() (refused bool)) {
	parent, at := root, 0
	for len(parent.items) > 0 {
		at = g.IntN(len(parent.items))
		if child := parent.items[at]; !child.isMap && !child.isList || g.chance(35) {
			break
		}
		edit.Path, parent = append(edit.Path, g.stepTo(parent, at)), parent.items[at]
	}
	value := g.value(2)
	if len(parent.items) == 0 || g.chance(30) {
		return g.addition(edit, parent, value)
	}

	if !parent.any(isLinked) && g.chance(15) {
		return g.everyChild(edit, parent, value)
	}

	target := parent.items[at]
	edit.Path = append(edit.Path, g.stepTo(parent, at))
	if _, isString := target.scalar.(string); isString && !isLinked(target) && g.chance(30) {
		text := awkwardStrings[g.IntN(len(awkwardStrings))]
		edit.Typing, edit.Given, edit.Value = yamledit.Same, yamldoc.NewString(text), yamldoc.Guess(text)
		return edit, func() bool { parent.items[at] = &model{scalar: text}; return false }
	}
	if target.any(isLinked) || g.chance(35) {
		if target.anchor != "" && len(target.items) == 0 && !target.isMap && g.chance(70) {
			edit.Value = yamldoc.NewString("followed")
			return edit, func() bool { *target = model{scalar: "followed", anchor: target.anchor}; return false }
		}
		edit.Action = yamledit.Remove
		return edit, func() bool { return removeFromModel(root, parent, at) }
	}
	if len(target.items) > 0 && g.chance(70) {
		value = g.similar(target)
	}
	edit.Value = value.node()
	return edit, func() bool { parent.items[at] = value; return false }
}

func (g *generator) addition(edit yamledit.Edit, parent, value *model) (yamledit.Edit, func() bool) {
	at, key := len(parent.items), g.key()
	edit.Value = value.node()
	if parent.isMap {
		edit.Path = append(edit.Path, yamlpath.Step{Key: key})
	} else {
		at = g.IntN(at + 1)
		edit.Action, edit.Index = yamledit.Insert, &at
	}
	return edit, func() bool {
		parent.keys, parent.items = slices.Insert(parent.keys, at, key), slices.Insert(parent.items, at, value)
		return false
	}
}

func removeFromModel(root, parent *model, at int) (refused bool) {
	target, keys, items := parent.items[at], parent.keys, parent.items
	parent.keys, parent.items = slices.Concat(keys[:at], keys[at+1:]), slices.Concat(items[:at], items[at+1:])
	refused = root.any(func(user *model) bool {
		return target.any(func(gone *model) bool { return user.alias == gone || user.merge == gone })
	})
	if refused {
		parent.keys, parent.items = keys, items
	}
	return refused
}

func (g *generator) similar(m *model) *model {
	like := &model{scalar: m.scalar, isMap: m.isMap, isList: m.isList}
	for i, item := range m.items {
		if g.chance(20) {
			like.keys, like.items = append(like.keys, g.key()), append(like.items, g.value(1))
		}
		if g.chance(80) {
			like.keys, like.items = append(like.keys, m.keys[i]), append(like.items, g.similar(item))
		}
	}
	return like
}

func isLinked(m *model) bool { return m.alias != nil || m.merge != nil || m.anchor != "" }

// everyChild sets or removes all that parent holds.
func (g *generator) everyChild(edit yamledit.Edit, parent, value *model) (yamledit.Edit, func() bool) {
	edit.Path = append(edit.Path, yamlpath.Step{Kind: yamlpath.Every})
	if g.chance(30) {
		edit.Action = yamledit.Remove
		return edit, func() bool { parent.keys, parent.items = nil, nil; return false }
	}
	edit.Value = value.node()
	return edit, func() bool {
		for i := range parent.items {
			parent.items[i] = value.clone()
		}
		return false
	}
}

func (m *model) clone() *model {
	copied := &model{scalar: m.scalar, isMap: m.isMap, isList: m.isList, keys: slices.Clone(m.keys)}
	for _, item := range m.items {
		copied.items = append(copied.items, item.clone())
	}
	return copied
}

// stepTo names a child in one of the ways that a user can.
func (g *generator) stepTo(parent *model, at int) yamlpath.Step {
	text := fmt.Sprintf("[%d]", at)
	if key := parent.keys[at]; parent.isMap {
		spellings := []string{fmt.Sprintf("[%q]", key), strconv.Quote(key), "'" + key + "'"}
		text = append(spellings, strings.ReplaceAll(key, ".", `\.`))[g.IntN(4)]
	} else if word, _ := parent.items[at].scalar.(string); word != "" && beginsOnlyOne(parent, word) {
		text = fmt.Sprintf("[^=%q]", word)
	}
	path, _ := yamlpath.Parse(text, ".")
	return path[0]
}

func beginsOnlyOne(list *model, word string) bool {
	count := 0
	for _, item := range list.items {
		if text, _ := item.data().(string); strings.HasPrefix(text, word) {
			count++
		}
	}
	return count == 1 && !strings.ContainsAny(word[:1], "n~-01") // as null and numbers are spelled
}

func (m *model) node() *yamldoc.Node {
	if !m.isMap && !m.isList {
		encoded, _ := json.Marshal(m.scalar)
		file, _ := yamldoc.ParseJSON(string(encoded))
		return file.Documents[0].Detached()
	}
	n := &yamldoc.Node{Kind: yamldoc.List}
	if m.isMap {
		n.Kind = yamldoc.Map
	}
	for i, item := range m.items {
		if m.isMap {
			n.Items = append(n.Items, yamldoc.NewString(m.keys[i]))
		}
		n.Items = append(n.Items, item.node())
	}
	return n
}
