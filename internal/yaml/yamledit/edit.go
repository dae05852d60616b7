// Package yamledit applies edits to the data of a document. It never sees the
// text: the splicer compares the last version with the parsed one and changes
// the bytes once, so a hundred edits cost little more than one.
package yamledit

import (
	"errors"
	"fmt"
	"slices"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// Action is what an edit does at its path.
type Action int

// The actions.
const (
	Set        Action = iota
	Update            // merge into a map, or replace or add a list's item
	Append            // add to the end of a list
	Insert            // add to a list at Index
	Remove            // remove what the path leads to
	RemoveFrom        // remove the item at Index, or else the items or key in Unwanted
)

// Edit is one change. Its values must be new ones, not parts of a document.
type Edit struct {
	Action   Action
	Path     yamlpath.Path
	Value    *yamldoc.Node
	Index    *int
	Current  *yamldoc.Node // for Update: the item to replace
	Unwanted []*yamldoc.Node
	Unique   bool // Append and Insert skip a value that the list has
}

// Editor holds a document as its edits leave it.
type Editor struct {
	Root     *yamldoc.Node
	Warnings []string
	file     *yamldoc.File
}

// New starts to edit one of the documents of file.
func New(file *yamldoc.File, document int) *Editor {
	return &Editor{Root: file.Documents[document], file: file}
}

// Apply makes one edit and reports whether it changed anything. After an error, Root is as it was.
func (e *Editor) Apply(edit Edit) (changed bool, err error) {
	if len(edit.Path) > yamldoc.MaxDepth {
		return false, fmt.Errorf("the path goes past the limit of %d levels", yamldoc.MaxDepth)
	}
	if edit.Action == Remove && len(edit.Path) == 0 {
		return false, errors.New("nothing is named to remove; give a key, a value or an index")
	}
	edit.Value, edit.Current = e.fit(edit.Value), e.fit(edit.Current)
	w := walk{Edit: edit, editor: e}
	root, err := w.descend(e.Root, 0)
	if err != nil || root == e.Root {
		return false, err
	}
	if e.file.HasAliases {
		if root, err = w.settleAliases(root); err != nil {
			return false, err
		}
	}
	e.Root = root
	return true, nil
}

func (e *Editor) fit(value *yamldoc.Node) *yamldoc.Node {
	if value != nil && e.file.JSON {
		return value.ForJSON()
	}
	return value
}

func (e *Editor) warnf(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

// act returns what should stand at the end of the path. Nil means nothing, for n too.
func (w *walk) act(n *yamldoc.Node) (*yamldoc.Node, error) {
	switch w.Action {
	case Set:
		if len(w.Path) == 0 && len(n.Items) > 0 && !w.Value.IsCollection() { // most likely, the key was forgotten
			return nil, fmt.Errorf("the whole document would become %s; give a key, or a map or list", w.Value.Kind)
		}
		return overlay(n, w.withMatchedField(w.Value)), nil
	case Update:
		return w.update(n)
	case Append, Insert:
		return w.add(n), nil
	case RemoveFrom:
		return w.removeFrom(n)
	default:
		return nil, nil
	}
}

func isNothing(n *yamldoc.Node) bool { return n == nil || n.Kind == yamldoc.Null }

func (w *walk) add(n *yamldoc.Node) *yamldoc.Node {
	switch {
	case isNothing(n):
		return inPlaceOf(n, &yamldoc.Node{Kind: yamldoc.List, Items: []*yamldoc.Node{w.Value}})
	case n.Kind != yamldoc.List:
		w.editor.warnf("nothing was added, because %s is %s, not a list", describe(w.Path), n.Kind)
		return n
	case w.Unique && indexOf(n, w.Value) >= 0:
		return n
	}
	at := len(n.Items)
	if w.Action == Insert {
		if at = 0; w.Index != nil {
			at, _ = position(*w.Index, n) // past either end means that end, as in Python
		}
	}
	at = min(max(at, 0), len(n.Items))
	return n.WithItems(slices.Concat(n.Items[:at], []*yamldoc.Node{w.Value}, n.Items[at:]))
}

func (w *walk) update(n *yamldoc.Node) (*yamldoc.Node, error) {
	switch {
	case isNothing(n) && len(w.Path) == 0 && w.Value.Kind == yamldoc.Map:
		return overlay(n, w.Value), nil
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
	items, wanted, done := slices.Clone(n.Items), yamldoc.Values(w.Value.Items), map[string]bool{}
	for pair := range slices.Chunk(items, 2) {
		if name := pair[0].Name(); wanted[name] != nil {
			if done[name] {
				return nil, duplicateError(w.Path, name)
			}
			pair[1], done[name] = overlay(pair[1], wanted[name]), true
		}
	}
	inherited := inheritedValues(n)
	for pair := range slices.Chunk(w.Value.Items, 2) {
		if name := pair[0].Name(); !done[name] && (inherited[name] == nil || !yamldoc.Equal(inherited[name], pair[1])) {
			items = append(items, pair...)
		}
	}
	return withItems(n, items), nil
}

func (w *walk) updateList(n *yamldoc.Node) (*yamldoc.Node, error) {
	var at int
	switch {
	case w.Current != nil:
		if at = indexOf(n, w.Current); at < 0 {
			return n, nil
		}
	case w.Index != nil:
		var inside bool
		if at, inside = position(*w.Index, n); !inside {
			return nil, rangeError(w.Path, *w.Index, n)
		}
	case indexOf(n, w.Value) >= 0:
		return n, nil
	default:
		return n.WithItems(append(slices.Clip(n.Items), w.Value)), nil
	}
	items := slices.Clone(n.Items)
	items[at] = overlay(items[at], w.Value)
	return withItems(n, items), nil
}

func (w *walk) removeFrom(n *yamldoc.Node) (*yamldoc.Node, error) {
	switch {
	case n == nil || !n.IsCollection():
		return n, nil
	case w.Index != nil && n.Kind == yamldoc.Map:
		return nil, fmt.Errorf("%s is a map, so it has no index %d", describe(w.Path), *w.Index)
	case w.Index != nil:
		return w.removeChild(n, yamlpath.Step{Kind: yamlpath.Index, Index: *w.Index})
	case n.Kind == yamldoc.Map:
		if w.Unwanted[0].IsCollection() {
			return nil, fmt.Errorf("%s is a map, so the value to remove must be the name of a key", describe(w.Path))
		}
		return w.removeChild(n, yamlpath.Step{Key: w.Unwanted[0].Text})
	}
	items := slices.Clone(n.Items)
	for _, unwanted := range w.Unwanted {
		unwanted = w.editor.fit(unwanted)
		items = slices.DeleteFunc(items, func(item *yamldoc.Node) bool { return yamldoc.Equal(item, unwanted) })
	}
	return withItems(n, items), nil
}

func (w *walk) removeChild(n *yamldoc.Node, step yamlpath.Step) (*yamldoc.Node, error) {
	child := walk{Edit{Action: Remove, Path: append(slices.Clip(w.Path), step)}, w.editor}
	return child.descend(n, len(w.Path))
}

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
