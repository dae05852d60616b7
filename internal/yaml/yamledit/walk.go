package yamledit

import (
	"fmt"
	"slices"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// walk carries one edit down its path.
type walk struct {
	Edit
	editor *Editor
	inner  *Edit   // for editText
	latest anchors // for [*]: the anchors as the items so far have left them
}

// along returns the same walk on another path.
func (w *walk) along(path yamlpath.Path) *walk {
	other := *w
	other.Path = path
	return &other
}

// createsFrom reports whether the edit makes what is missing, given the steps that remain.
// Nothing is made on the way to a [*], which would find it empty.
func (w *walk) createsFrom(rest yamlpath.Path) bool {
	adds := w.Action == Set || w.Action == Append || w.Action == Insert || w.Action == SetFlag && len(w.Flag.Values) > 0
	return adds && !w.OnlyExisting && !rest.HasEvery()
}

// start returns the edited version of a whole document.
func (w *walk) start(root *yamldoc.Node) (*yamldoc.Node, error) {
	if w.editor.file.HasAliases && w.Path.HasEvery() {
		w.latest = anchors{}
		if _, err := relink(root, w.latest, w.latest); err != nil {
			return nil, err
		}
	}
	return w.descend(root, 0)
}

// descend returns the edited version of n, which the first depth steps lead to.
// It returns n itself if nothing changes. Either is nil for nothing.
func (w *walk) descend(n *yamldoc.Node, depth int) (*yamldoc.Node, error) {
	atEnd := depth == len(w.Path)
	replaces := atEnd && (w.Action == Set || w.Action == Remove)
	if n != nil && n.Kind == yamldoc.Alias && !replaces {
		edited, err := w.descend(n.Target, depth)
		if err == nil && edited != n.Target {
			err = fmt.Errorf("%s is the alias *%s, so this would also change every other use of &%[2]s; "+
				"edit the anchor itself, or set %[1]s to a whole value", describe(w.Path[:depth]), n.Text)
		}
		return n, err
	}
	if atEnd {
		return w.act(n)
	}
	if w.Path[depth].Literal != nil {
		w = w.along(readingFor(n, w.Path, depth))
	}
	if w.Path[depth].Kind == yamlpath.Every && n != nil && n.IsCollection() {
		return w.intoEvery(n, depth)
	}

	parent := n
	if want := containerOf(w.Path[depth]); n == nil || n.Kind != want {
		switch {
		case !w.createsFrom(w.Path[depth:]):
			return n, w.giveUp(depth)
		case n != nil && n.Kind == yamldoc.List && len(n.Items) > 0 && w.Path[depth].Key == "*":
			return nil, fmt.Errorf("cannot reach %s, because %s is a list, not a map; for every item, write [*]",
				w.Path, describe(w.Path[:depth]))
		case !isEmpty(n):
			return nil, fmt.Errorf("cannot reach %s, because %s is %s, not %s%s",
				w.Path, describe(w.Path[:depth]), n.Kind, want, withinHint(n, w.Path[:depth]))
		}
		parent = inPlaceOf(n, &yamldoc.Node{Kind: want})
	}
	if parent.Kind == yamldoc.Map {
		return w.intoMap(parent, depth)
	}
	return w.intoList(parent, depth)
}

// giveUp ends a walk that cannot take the step at depth. An update warns of that.
func (w *walk) giveUp(depth int) (err error) {
	if w.Action == Update && !w.OnlyExisting && !w.Path[depth:].HasEvery() {
		_, err = w.update(nil)
	}
	return err
}

// isEmpty reports whether a parent may be created in place of n: whether Python finds it false.
func isEmpty(n *yamldoc.Node) bool {
	switch {
	case n == nil:
		return true
	case n.IsCollection():
		return len(n.Items) == 0
	case n.Kind == yamldoc.String:
		return n.Text == ""
	}
	return slices.Contains([]string{"null", "false", "0", "0.0"}, n.Canonical())
}

func (w *walk) intoMap(n *yamldoc.Node, depth int) (*yamldoc.Node, error) {
	step, isLast := w.Path[depth], depth == len(w.Path)-1
	child, at, err := lookUp(n, step.Key, w.Path[:depth])
	if err != nil {
		return nil, err
	}
	edited, err := w.descend(child, depth+1)
	if err != nil || edited == child {
		return n, err
	}
	switch isOwn := at > 0; {
	case isOwn && edited == nil:
		n = n.WithItems(slices.Concat(n.Items[:at-1], n.Items[at+1:]))
		if inherited, _, _ := lookUp(n, step.Key, nil); inherited != nil {
			w.editor.warnf("%s was removed, but a << merge still gives it a value", w.Path[:depth+1])
		}
		return n, nil
	case isOwn:
		return withItem(n, at, edited), nil
	case child == nil:
	case isLast && w.Action == Set: // a local override, which shares nothing with the merged value
		if edited, err = w.valueFor(child, w.Path); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("%s comes from a << merge, so this would write through an alias; "+
			"edit the anchor itself, or set %[1]s to a whole value", w.Path[:depth+1])
	}
	return n.WithItems(append(slices.Clip(n.Items), newKey(n, step), edited)), nil
}

// newKey makes 443 a number in a map whose keys of that look are all numbers. Any other key is a string.
func newKey(n *yamldoc.Node, step yamlpath.Step) *yamldoc.Node {
	text, number := yamldoc.NewString(step.Key), &yamldoc.Node{Kind: yamldoc.Int, Text: step.Key}
	if step.Quoted || yamldoc.PlainKind(step.Key) != yamldoc.Int || number.Canonical() != step.Key {
		return text
	}
	key := text
	for pair := range slices.Chunk(n.Pairs(), 2) {
		if sibling := pair[0].Resolved(); sibling.Kind == yamldoc.Int {
			key = number
		} else if yamldoc.PlainKind(sibling.Text) == yamldoc.Int {
			return text
		}
	}
	return key
}

func (w *walk) intoList(n *yamldoc.Node, depth int) (*yamldoc.Node, error) {
	step := w.Path[depth]
	at, found, err := pick(n, step, w.Path[:depth])
	w.warnOfFlagSpelling(n, depth)
	switch {
	case err != nil:
		return nil, err
	case !found && !w.createsFrom(w.Path[depth:]):
		return n, w.giveUp(depth)
	case !found:
		return w.addItem(n, depth)
	}
	edited, err := w.descend(n.Items[at], depth+1)
	switch {
	case err != nil || edited == n.Items[at]:
		return n, err
	case edited == nil:
		return n.WithItems(slices.Concat(n.Items[:at], n.Items[at+1:])), nil
	case step.Kind == yamlpath.Prefix && !matches(edited, step) && w.Value != nil:
		w.editor.warnf("%s no longer matches the item, so the next run will not find it. "+
			"The value replaces the whole text, its beginning too", w.Path[:depth+1])
	}
	return withItem(n, at, edited), nil
}

// addItem adds to a list the item that the step at depth did not find.
func (w *walk) addItem(list *yamldoc.Node, depth int) (*yamldoc.Node, error) {
	step := w.Path[depth]
	var seed *yamldoc.Node
	if step.Kind != yamlpath.Index {
		seed = w.smallestMatch(step, list)
	} else if step.Index != len(list.Items) {
		return nil, rangeError(w.Path[:depth], step.Index, list)
	}
	adding := *w
	if w.Typing == Inferred { // the seed is ours, so it has no type that the user could lose
		adding.Typing = Stated
	}
	if w.Typing == Same && step.Kind == yamlpath.Prefix && step.Field == nil { // the type comes from the siblings
		value, err := w.along(w.Path[:depth]).itemFor(list)
		if err != nil {
			return nil, err
		}
		adding.Value, adding.Typing = value, Stated
	}
	item, err := adding.descend(seed, depth+1)
	switch {
	case err != nil:
		return nil, err
	case seed != nil && !matches(item, step):
		return nil, fmt.Errorf("%s matches nothing, and would not match the item that this adds, "+
			"so every run would add another", w.Path[:depth+1])
	case step.Kind == yamlpath.Prefix && step.Field != nil &&
		(depth < len(w.Path)-1 || fieldOf(w.Value, step.Field) == nil):
		return nil, fmt.Errorf("%w. No item is made from the beginning of a field: to add one, select it by its whole %s",
			miss{path: w.Path, trail: append(make([]*yamldoc.Node, depth), list)}.missingError(), step.Field)
	}
	return list.WithItems(append(slices.Clip(list.Items), item)), nil
}

// smallestMatch returns the smallest list item that a selector matches. Its field is a string where the other items'
// are, and where only an unusual spelling would make it something else, as ON would a boolean.
func (w *walk) smallestMatch(selector yamlpath.Step, list *yamldoc.Node) *yamldoc.Node {
	value := yamldoc.NewString(selector.Value)
	if selector.Kind == yamlpath.Match && !selector.Quoted && !hasOnlyStrings(list, selector.Field) {
		if guess := w.editor.fit(yamldoc.Guess(selector.Value)); guess.Canonical() == selector.Value {
			value = guess
		}
	}
	return nestedIn(selector.Field, value)
}

func hasOnlyStrings(list *yamldoc.Node, field yamlpath.Path) (has bool) {
	for _, item := range list.Items {
		if value := fieldOf(item, field); value != nil && value.Kind != yamldoc.String {
			return false
		} else if value != nil {
			has = true
		}
	}
	return has
}

// nestedIn puts value in a chain of maps with one key each.
func nestedIn(keys yamlpath.Path, value *yamldoc.Node) *yamldoc.Node {
	for _, step := range slices.Backward(keys) {
		value = &yamldoc.Node{Kind: yamldoc.Map, Items: []*yamldoc.Node{yamldoc.NewString(step.Key), value}}
	}
	return value
}

// withSelectedField adds name: etcd to a map that is set at [name=etcd], so that the next run finds it.
// The name is the old item's, and so is whole at [name^=etcd] too.
func (w *walk) withSelectedField(value, old *yamldoc.Node) *yamldoc.Node {
	if len(w.Path) == 0 {
		return value
	}
	selector := w.Path[len(w.Path)-1]
	if selector.Kind != yamlpath.Match && selector.Kind != yamlpath.Prefix {
		return value
	}
	return withField(value, nestedIn(selector.Field, fieldOf(old, selector.Field).Detached()))
}

// withField adds to value the part that it lacks of field, a chain of maps with one key each.
func withField(value, field *yamldoc.Node) *yamldoc.Node {
	if value.Kind != yamldoc.Map || field.Kind != yamldoc.Map {
		return value
	}
	if at, count := value.Find(field.Items[0].Text); count > 0 {
		return withItem(value, at, withField(value.Items[at], field.Items[1]))
	}
	return value.WithItems(slices.Concat(field.Items, value.Items))
}
