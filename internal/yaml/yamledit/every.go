package yamledit

import (
	"slices"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// intoEvery takes the [*] at depth into each item or value of n, in one pass.
func (w *walk) intoEvery(n *yamldoc.Node, depth int) (*yamldoc.Node, error) {
	if n.Kind == yamldoc.Map {
		return w.intoEveryValue(n, depth)
	}
	var items []*yamldoc.Node
	for step, item := range children(n) {
		edited, err := w.intoOne(item, depth, step)
		if err != nil {
			return nil, err
		}
		if edited != nil {
			items = append(items, edited)
		}
	}
	return withItems(n, items), nil
}

func (w *walk) intoEveryValue(n *yamldoc.Node, depth int) (_ *yamldoc.Node, err error) {
	var items []*yamldoc.Node
	done := map[string]bool{}
	for pair := range slices.Chunk(n.Items, 2) {
		key, value := pair[0], pair[1]
		if key.Kind != yamldoc.Merge {
			if done[key.Name()] {
				return nil, duplicateError(w.Path[:depth], key.Name())
			}
			done[key.Name()] = true
			if value, err = w.intoOne(value, depth, yamlpath.Step{Key: key.Name()}); err != nil {
				return nil, err
			}
		}
		if value != nil {
			items = append(items, key, value)
		}
	}
	edited := withItems(n, items)
	for step := range children(edited) {
		if !done[step.Key] { // it comes from a merge
			if edited, err = w.along(w.Path.Replace(depth, step)).intoMap(edited, depth); err != nil {
				return nil, err
			}
		}
	}
	return edited, nil
}

// intoOne edits the child that step leads to. An alias in it first catches up with its anchor,
// which may have been an earlier child, and so may have had the edit already.
func (w *walk) intoOne(child *yamldoc.Node, depth int, step yamlpath.Step) (_ *yamldoc.Node, err error) {
	if child, err = w.catchUp(child); err != nil {
		return nil, err
	}
	if child, err = w.along(w.Path.Replace(depth, step)).descend(child, depth+1); err != nil {
		return nil, err
	}
	return w.catchUp(child)
}

func (w *walk) catchUp(n *yamldoc.Node) (*yamldoc.Node, error) {
	if n == nil || w.latest == nil {
		return n, nil
	}
	return relink(n, w.latest, w.latest)
}
