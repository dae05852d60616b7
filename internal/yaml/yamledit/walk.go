package yamledit

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// walk carries one edit down its path.
type walk struct {
	Edit
	editor *Editor
}

func (w *walk) creates() bool { return w.Action == Set || w.Action == Append || w.Action == Insert }

// descend returns the edited version of n, which the first depth steps lead
// to. It returns n itself if nothing changes. Nil means nothing, for n too.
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

	parent := n
	if want := containerOf(w.Path[depth]); n == nil || n.Kind != want {
		switch {
		case !w.creates():
			_, err := w.descend(nil, len(w.Path)) // for its warnings
			return n, err
		case !isEmpty(n):
			return nil, fmt.Errorf("cannot reach %s, because %s is %s, not %s",
				w.Path, describe(w.Path[:depth]), n.Kind, want)
		}
		parent = inPlaceOf(n, &yamldoc.Node{Kind: want})
	}
	if parent.Kind == yamldoc.Map {
		return w.intoMap(parent, depth)
	}
	return w.intoList(parent, depth)
}

func containerOf(step yamlpath.Step) yamldoc.Kind {
	if step.Kind == yamlpath.Key {
		return yamldoc.Map
	}
	return yamldoc.List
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
	name, last := w.Path[depth].Key, depth == len(w.Path)-1
	child, at, err := lookUp(n, name, w.Path[:depth])
	if err != nil {
		return nil, err
	}
	edited, err := w.descend(child, depth+1)
	if err != nil || edited == child {
		return n, err
	}
	if edited != nil {
		w.warnOfFlatKey(n, child, depth)
	}
	switch {
	case at > 0 && edited == nil:
		n = n.WithItems(slices.Concat(n.Items[:at-1], n.Items[at+1:]))
		if inherited, _, _ := lookUp(n, name, nil); inherited != nil {
			w.editor.warnf("%s was removed, but a << merge still gives it a value", w.Path[:depth+1])
		}
		return n, nil
	case at > 0:
		return withItem(n, at, edited), nil
	case child == nil:
	case last && w.Action == Set:
		edited = w.Value // a local override, which shares nothing with the merged value
	default:
		return nil, fmt.Errorf("%s comes from a << merge, so this would write through an alias; "+
			"edit the anchor itself, or set %[1]s to a whole value", w.Path[:depth+1])
	}
	return n.WithItems(append(slices.Clip(n.Items), yamldoc.NewString(name), edited)), nil
}

// lookUp returns the value of a key, and its place in Items unless it comes from a merge.
func lookUp(n *yamldoc.Node, name string, where yamlpath.Path) (value *yamldoc.Node, at int, err error) {
	switch at, count := n.Find(name); {
	case count > 1:
		return nil, 0, duplicateError(where, name)
	case count == 1:
		return n.Items[at], at, nil
	}
	for _, source := range n.Merged() {
		if value, _, err = lookUp(source, name, where); value != nil || err != nil {
			break
		}
	}
	return value, 0, err
}

// warnOfFlatKey catches a path such as labels.app.io/name that was meant for the key "app.io/name".
func (w *walk) warnOfFlatKey(n, child *yamldoc.Node, depth int) {
	keys := []string{w.Path[depth].Key}
	for end := depth + 1; end < len(w.Path) && w.Path[end].Kind == yamlpath.Key; end++ {
		keys = append(keys, w.Path[end].Key)
		if existing, _ := Get(child, w.Path[depth+1:end+1]); existing != nil {
			continue
		}
		flat := strings.Join(keys, ".")
		if _, count := n.Find(flat); count > 0 {
			meant := slices.Concat(w.Path[:depth], yamlpath.Path{{Key: flat}}, w.Path[end+1:])
			w.editor.warnf("%s creates nested keys beside the key %q. To edit that key, write %s", w.Path, flat, meant)
		}
	}
}

func (w *walk) intoList(n *yamldoc.Node, depth int) (*yamldoc.Node, error) {
	step := w.Path[depth]
	at, found, err := pick(n, step, w.Path[:depth])
	if err != nil {
		return nil, err
	}
	if found {
		switch edited, err := w.descend(n.Items[at], depth+1); {
		case err != nil || edited == n.Items[at]:
			return n, err
		case edited == nil:
			return n.WithItems(slices.Concat(n.Items[:at], n.Items[at+1:])), nil
		default:
			return withItem(n, at, edited), nil
		}
	}
	if !w.creates() {
		_, err := w.descend(nil, len(w.Path)) // for its warnings
		return n, err
	}

	var seed *yamldoc.Node
	if step.Kind == yamlpath.Match {
		seed = w.matchingItem(step)
	} else if step.Index != len(n.Items) {
		return nil, rangeError(w.Path[:depth], step.Index, n)
	}
	item, err := w.descend(seed, depth+1)
	if err != nil {
		return nil, err
	}
	if seed != nil && !matches(item, step) {
		return nil, fmt.Errorf("%s matches nothing, and would not match the item that this adds, "+
			"so every run would add another", w.Path[:depth+1])
	}
	return n.WithItems(append(slices.Clip(n.Items), item)), nil
}

// matchingItem returns the smallest list item that step matches.
func (w *walk) matchingItem(step yamlpath.Step) *yamldoc.Node {
	item := yamldoc.NewString(step.Value)
	if guess := w.editor.fit(yamldoc.Guess(step.Value)); !step.Quoted && guess.Text == step.Value {
		item = guess
	}
	for _, field := range slices.Backward(step.Field) {
		item = &yamldoc.Node{Kind: yamldoc.Map, Items: []*yamldoc.Node{yamldoc.NewString(field.Key), item}}
	}
	return item
}

// withMatchedField adds name: etcd to a map set at [name=etcd], so that the next run finds it.
func (w *walk) withMatchedField(value *yamldoc.Node) *yamldoc.Node {
	if last := len(w.Path) - 1; last >= 0 && w.Path[last].Kind == yamlpath.Match {
		return withField(value, w.matchingItem(w.Path[last]))
	}
	return value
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

// pick finds the item of a list that step names.
func pick(list *yamldoc.Node, step yamlpath.Step, where yamlpath.Path) (at int, found bool, err error) {
	if step.Kind == yamlpath.Index {
		at, found = position(step.Index, list)
		return at, found, nil
	}
	for i, item := range list.Items {
		if !matches(item, step) {
			continue
		}
		if found {
			return 0, false, fmt.Errorf("%s matches several items, among them %d and %d; pick one by its index",
				append(slices.Clip(where), step), at, i)
		}
		at, found = i, true
	}
	return at, found, nil
}

// matches reads a duplicated field as a program that loads it does, or setting would add the item again.
func matches(item *yamldoc.Node, step yamlpath.Step) bool {
	field := item.Resolved()
	for _, part := range step.Field {
		if field == nil || field.Kind != yamldoc.Map {
			return false
		}
		next, _, duplicated := lookUp(field, part.Key, nil)
		if duplicated != nil {
			next = yamldoc.Values(field.Pairs())[part.Key]
		}
		field = next.Resolved()
	}
	return field != nil && !field.IsCollection() && (field.Text == step.Value || field.Canonical() == step.Value)
}

func position(index int, list *yamldoc.Node) (at int, inside bool) {
	if index < 0 {
		index += len(list.Items)
	}
	return index, 0 <= index && index < len(list.Items)
}

func withItem(n *yamldoc.Node, at int, item *yamldoc.Node) *yamldoc.Node {
	items := slices.Clone(n.Items)
	items[at] = item
	return n.WithItems(items)
}

// Get returns the value at path, or nil if there is none.
func Get(root *yamldoc.Node, path yamlpath.Path) (*yamldoc.Node, error) {
	n := root.Resolved()
	for depth, step := range path {
		if n == nil || n.Kind != containerOf(step) {
			return nil, nil
		}
		if step.Kind == yamlpath.Key {
			value, _, err := lookUp(n, step.Key, path[:depth])
			if err != nil {
				return nil, err
			}
			n = value.Resolved()
			continue
		}
		at, found, err := pick(n, step, path[:depth])
		if !found {
			return nil, err
		}
		n = n.Items[at].Resolved()
	}
	return n, nil
}

func describe(path yamlpath.Path) string {
	if len(path) == 0 {
		return "the top level"
	}
	return path.String()
}

func duplicateError(where yamlpath.Path, name string) error {
	return fmt.Errorf("%s has the key %q more than once, so it is unclear which is meant; remove the duplicate",
		describe(where), name)
}

func rangeError(where yamlpath.Path, index int, list *yamldoc.Node) error {
	return fmt.Errorf("index %d is out of range: the list at %s has length %d", index, describe(where), len(list.Items))
}
