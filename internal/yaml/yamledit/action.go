package yamledit

import (
	"fmt"
	"slices"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// act returns what should stand at the end of the path, where n stands now. Either is nil for nothing.
func (w *walk) act(n *yamldoc.Node) (*yamldoc.Node, error) {
	if n == nil && w.OnlyExisting {
		return nil, nil
	}
	switch w.Action {
	case SetFlag:
		return w.setFlag(n)
	case Set:
		return w.set(n)
	case Update:
		return w.update(n)
	case Append, Insert:
		return w.add(n)
	case RemoveFrom:
		return w.removeFrom(n)
	case editText:
		return w.editWithin(n)
	default:
		return nil, nil
	}
}

func isNothing(n *yamldoc.Node) bool { return n == nil || n.Kind == yamldoc.Null }

func (w *walk) set(n *yamldoc.Node) (*yamldoc.Node, error) {
	if len(w.Path) == 0 && len(n.Items) > 0 && !w.Value.IsCollection() { // most likely, the key was forgotten
		return nil, fmt.Errorf("the whole document would become %s; give a key, or a map or list", w.Value.Kind)
	}
	if w.Unique && n != nil && n.Resolved().Kind == yamldoc.List && w.Value.Kind != yamldoc.List {
		return nil, fmt.Errorf("this would replace the whole list at %s; unique needs append or insert", describe(w.Path))
	}
	value, err := w.valueFor(n, w.Path)
	if err != nil {
		return nil, err
	}
	return overlay(n, w.withSelectedField(value, n)), nil
}

func (w *walk) add(n *yamldoc.Node) (*yamldoc.Node, error) {
	switch {
	case isNothing(n):
		return inPlaceOf(n, &yamldoc.Node{Kind: yamldoc.List, Items: []*yamldoc.Node{w.Value}}), nil
	case n.Kind != yamldoc.List:
		w.editor.warnf("nothing was added, because %s is %s, not a list", describe(w.Path), n.Kind)
		return n, nil
	}
	item, err := w.itemFor(n)
	if err != nil || (w.Unique || w.Action == Update) && slices.ContainsFunc(n.Items, w.standsFor(item, n)) {
		return n, err
	}
	w.warnOfSecondSetting(n, item)
	at := len(n.Items)
	if w.Action == Insert {
		if at = 0; w.Index != nil {
			at, _ = position(*w.Index, n)
		}
	}
	at = min(max(at, 0), len(n.Items)) // past either end means that end, as in Python
	return n.WithItems(slices.Concat(n.Items[:at], []*yamldoc.Node{item}, n.Items[at:])), nil
}

func (w *walk) update(n *yamldoc.Node) (*yamldoc.Node, error) {
	switch {
	case isNothing(n) && len(w.Path) == 0 && w.Value.Kind == yamldoc.Map:
		return overlay(n, w.Value), nil
	case isNothing(n) && w.OnlyExisting:
		return n, nil
	case isNothing(n):
		w.editor.warnf("update changed nothing, because there is no map or list at %s. "+
			"To create a list and add to it once, use append with unique: true", describe(w.Path))
		return n, nil
	case n.Kind == yamldoc.Map:
		return w.updateMap(n)
	case n.Kind == yamldoc.List:
		return w.updateList(n)
	}
	w.editor.warnf("update changed nothing, because %s is %s. To set it, leave update out", describe(w.Path), n.Kind)
	return n, nil
}

func (w *walk) updateMap(n *yamldoc.Node) (*yamldoc.Node, error) {
	if w.Value.Kind != yamldoc.Map {
		return nil, fmt.Errorf("%s is a map, so update needs a map as its value, not %s", describe(w.Path), w.Value.Kind)
	}
	value, err := w.valueFor(n, w.Path)
	if err != nil {
		return nil, err
	}
	items, wanted, done := slices.Clone(n.Items), yamldoc.Values(value.Items), map[string]bool{}
	for pair := range slices.Chunk(items, 2) {
		if name := pair[0].Name(); wanted[name] != nil {
			if done[name] {
				return nil, duplicateError(w.Path, name)
			}
			pair[1], done[name] = overlay(pair[1], wanted[name]), true
		}
	}
	inherited := inheritedValues(n)
	for pair := range slices.Chunk(value.Items, 2) {
		name := pair[0].Name()
		if done[name] || inherited[name] != nil && yamldoc.Equal(inherited[name], pair[1]) {
			continue
		}
		if step := (yamlpath.Step{Key: name}); newKey(n, step).Kind == yamldoc.Int && pair[0].Kind == yamldoc.String {
			w.editor.warnf("the new key %q is a string among numbers. For a number, set the key %s",
				name, append(slices.Clip(w.Path), step))
		}
		items = append(items, pair...)
	}
	return withItems(n, items), nil
}

func (w *walk) updateList(n *yamldoc.Node) (*yamldoc.Node, error) {
	var at int
	switch {
	case w.Current != nil:
		if at = indexOf(n, w.Current); at < 0 {
			return n, w.missingCurrent(n)
		}
	case w.Index != nil:
		var inside bool
		if at, inside = position(*w.Index, n); !inside && w.OnlyExisting {
			return n, nil
		} else if !inside {
			return nil, rangeError(w.Path, *w.Index, n)
		}
	default:
		return w.add(n)
	}
	value, err := w.valueFor(n.Items[at], append(slices.Clip(w.Path), yamlpath.Step{Kind: yamlpath.Index, Index: at}))
	if err != nil {
		return nil, err
	}
	return withItem(n, at, overlay(n.Items[at], value)), nil
}

// missingCurrent warns, or fails if the item must exist. A list that has the new value is what an earlier run left.
func (w *walk) missingCurrent(list *yamldoc.Node) error {
	if item, err := w.itemFor(list); w.OnlyExisting || err == nil && indexOf(list, item) >= 0 {
		return nil
	}
	if w.MustExist {
		return fmt.Errorf("no item of %s equals curr_value: %s", describe(w.Path), offerItems(w.Current.Text, list, nil))
	}
	w.editor.warnf("update changed nothing, because no item of %s equals curr_value. "+
		"To pick an item by its beginning, write %s[^=TEXT]", describe(w.Path), w.Path)
	return nil
}

func (w *walk) removeFrom(n *yamldoc.Node) (*yamldoc.Node, error) {
	switch {
	case n != nil && !n.IsCollection() && w.MustExist:
		return nil, fmt.Errorf("%s is %s, so it has no item to remove", describe(w.Path), n.Kind)
	case n == nil || !n.IsCollection():
		return n, nil
	case w.Index != nil && n.Kind == yamldoc.Map:
		return nil, fmt.Errorf("%s is a map, so it has no index %d", describe(w.Path), *w.Index)
	case w.Index != nil:
		return w.removeChild(n, yamlpath.Step{Kind: yamlpath.Index, Index: *w.Index})
	case n.Kind == yamldoc.Map:
		if w.Value.IsCollection() {
			return nil, fmt.Errorf("%s is a map, so the value to remove must be the name of a key", describe(w.Path))
		}
		return w.removeChild(n, yamlpath.Step{Key: w.Value.Text})
	}
	items := slices.DeleteFunc(slices.Clone(n.Items), w.standsFor(w.Value, n))
	if w.MustExist && len(items) == len(n.Items) {
		return nil, fmt.Errorf("no item of %s equals the value: %s",
			describe(w.Path), offerItems(w.Value.Text, n, nil))
	}
	return withItems(n, items), nil
}

func (w *walk) removeChild(n *yamldoc.Node, step yamlpath.Step) (*yamldoc.Node, error) {
	removal := w.along(append(slices.Clip(w.Path), step))
	removal.Action = Remove
	edited, err := removal.descend(n, len(w.Path))
	if err == nil && edited == n && w.MustExist {
		trail := append(make([]*yamldoc.Node, len(w.Path)), n) // the message needs only its end
		err = miss{path: removal.Path, trail: trail}.missingError()
	}
	return edited, err
}

// standsFor returns the test of whether an item of a list is the edit's value. An item with the very text that was
// given wins, whatever its type. Without one, a text still picks no other spelling of a number.
func (w *walk) standsFor(value, list *yamldoc.Node) func(item *yamldoc.Node) bool {
	isEqual := func(item *yamldoc.Node) bool { return yamldoc.Equal(item, value) }
	if w.Typing == Stated || w.Given == nil || w.Given.IsCollection() {
		return isEqual
	}
	isText := w.Given.Kind == yamldoc.String
	isSpelledSo := func(item *yamldoc.Node) bool {
		return !item.Resolved().IsCollection() && item.Resolved().Text == w.Given.Text && (isText || isEqual(item))
	}
	if slices.ContainsFunc(list.Items, isSpelledSo) || isText && isNumber(value) {
		return isSpelledSo
	}
	return isEqual
}

func isNumber(n *yamldoc.Node) bool { return n.Kind == yamldoc.Int || n.Kind == yamldoc.Float }

func indexOf(list, value *yamldoc.Node) int {
	return slices.IndexFunc(list.Items, func(item *yamldoc.Node) bool { return yamldoc.Equal(item, value) })
}

// withItems returns n itself if it has these items, which is how callers see that nothing changed.
func withItems(n *yamldoc.Node, items []*yamldoc.Node) *yamldoc.Node {
	if slices.Equal(n.Items, items) {
		return n
	}
	return n.WithItems(items)
}

func withItem(n *yamldoc.Node, at int, item *yamldoc.Node) *yamldoc.Node {
	items := slices.Clone(n.Items)
	items[at] = item
	return withItems(n, items)
}
