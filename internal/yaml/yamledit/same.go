package yamledit

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// valueFor returns the edit's value as it should replace old, which is nil where there is nothing yet.
func (w *walk) valueFor(old *yamldoc.Node, where yamlpath.Path) (*yamldoc.Node, error) {
	if w.Typing != Same {
		w.warnOfLostType(old, w.Value, where)
		return w.Value, nil
	}
	if isNothing(old.Resolved()) {
		if w.Value.Kind != w.Given.Kind {
			w.editor.warnf("%s had no value to take a type from, so it becomes %s. For a string, set value_type: str",
				describe(where), w.Value.Kind)
		}
		return w.Value, nil
	}
	given := w.Given
	if w.Value.Tag == vaultTag {
		given = w.Value
	}
	value, err := sameAs(old, given, where)
	return w.editor.fit(value), err
}

// itemFor returns the edit's value as a new item of list.
func (w *walk) itemFor(list *yamldoc.Node) (*yamldoc.Node, error) {
	if w.Typing != Same {
		return w.Value, nil
	}
	return w.valueFor(typicalItem(list), append(slices.Clip(w.Path), yamlpath.Step{Kind: yamlpath.Every}))
}

// typicalItem stands for the items of a list if they are all scalars of one type. Otherwise it is nil.
func typicalItem(list *yamldoc.Node) *yamldoc.Node {
	if len(list.Items) == 0 {
		return nil
	}
	first := list.Items[0].Resolved()
	differs := func(item *yamldoc.Node) bool { return item.Resolved().Kind != first.Kind }
	if first.IsCollection() || slices.ContainsFunc(list.Items, differs) {
		return nil
	}
	return &yamldoc.Node{Kind: first.Kind}
}

// sameAs gives a value the type, quoting and tag of old, and does likewise for the values inside it.
func sameAs(old, given *yamldoc.Node, where yamlpath.Path) (*yamldoc.Node, error) {
	if old = old.Resolved(); isNothing(old) {
		return given, nil
	}
	value := convert(given, old.Kind)
	if value == nil {
		return nil, fmt.Errorf("%s is %s, and the value cannot be one; correct it, or leave out value_type: same",
			describe(where), old.Kind)
	}
	if !old.IsCollection() {
		kept := &yamldoc.Node{Kind: old.Kind, Text: value.Text, Tag: old.Tag, Style: old.Style}
		kept.KeepsStyle = old.Origin != nil
		return kept, checkIsEncrypted(old, kept, where)
	}
	return sameInside(old, value, where)
}

func sameInside(old, value *yamldoc.Node, where yamlpath.Path) (_ *yamldoc.Node, err error) {
	items := slices.Clone(value.Items)
	if old.Kind == yamldoc.List {
		typical := typicalItem(old)
		for i := 0; i < len(items) && err == nil; i++ {
			step := yamlpath.Step{Kind: yamlpath.Index, Index: i}
			items[i], err = sameAs(typical, items[i], append(slices.Clip(where), step))
		}
		return value.WithItems(items), err
	}
	before := yamldoc.Values(old.Pairs())
	for i := 1; i < len(items) && err == nil; i += 2 {
		name := items[i-1].Name()
		items[i], err = sameAs(before[name], items[i], append(slices.Clip(where), yamlpath.Step{Key: name}))
	}
	return value.WithItems(items), err
}

// convert returns given as a value of the wanted kind, or nil if it cannot be one.
func convert(given *yamldoc.Node, want yamldoc.Kind) *yamldoc.Node {
	value := given
	switch {
	case want == yamldoc.String && !given.IsCollection() && given.Kind != yamldoc.Null:
		return yamldoc.NewString(given.Text)
	case given.Kind != yamldoc.String:
	case want == yamldoc.Bool:
		value, _ = yamldoc.Typed(given, "bool")
	case want == yamldoc.Map, want == yamldoc.List:
		value, _ = yamldoc.Typed(given, "yaml")
	default:
		text := strings.TrimSpace(given.Text)
		value = &yamldoc.Node{Kind: yamldoc.PlainKind(text), Text: text}
	}
	switch {
	case value == nil, value.Kind == want:
		return value
	case value.Kind == yamldoc.Int && want == yamldoc.Float:
		return &yamldoc.Node{Kind: want, Text: value.Canonical() + ".0"}
	}
	return nil
}
