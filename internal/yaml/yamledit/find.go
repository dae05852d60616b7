package yamledit

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// Get returns the value at path, or nil if there is none. For a path with [*], it returns a list of all that it finds.
func Get(root *yamldoc.Node, path yamlpath.Path) (*yamldoc.Node, error) {
	found, err := find(root, path)
	if err != nil {
		return nil, err
	}
	return gather(path, found.values), nil
}

// gather makes one value of all that a path leads to.
func gather(path yamlpath.Path, values []*yamldoc.Node) *yamldoc.Node {
	switch {
	case path.HasEvery():
		return &yamldoc.Node{Kind: yamldoc.List, Items: values}
	case len(values) == 0:
		return nil
	}
	return values[0]
}

// findings are what a path leads to, and where it leads nowhere.
type findings struct {
	values []*yamldoc.Node
	misses []miss
}

// miss is a path that could be followed only part of the way.
type miss struct {
	path  yamlpath.Path
	trail []*yamldoc.Node // the root, and the value after each step that could be taken

	misspelled bool // a warning has said how
}

// depth is the place in the path of the step that could not be taken.
func (m miss) depth() int { return len(m.trail) - 1 }

// parent is the last value that was reached.
func (m miss) parent() *yamldoc.Node { return m.trail[m.depth()] }

func find(root *yamldoc.Node, path yamlpath.Path) (*findings, error) {
	found := &findings{}
	return found, found.follow(path, []*yamldoc.Node{root.Resolved()})
}

// follow takes the steps of path that remain after those of trail.
func (f *findings) follow(path yamlpath.Path, trail []*yamldoc.Node) error {
	depth := len(trail) - 1
	n := trail[depth]
	if depth == len(path) {
		f.values = append(f.values, n)
		return nil
	}
	path = readingFor(n, path, depth)
	if path[depth].Kind == yamlpath.Every && n.IsCollection() {
		for step, child := range children(n) {
			if err := f.follow(path.Replace(depth, step), append(trail, child.Resolved())); err != nil {
				return err
			}
		}
		return nil
	}
	child, err := childOf(n, path[depth], path[:depth])
	if child == nil {
		f.misses = append(f.misses, miss{path: path, trail: slices.Clone(trail)})
		return err
	}
	return f.follow(path, append(trail, child.Resolved()))
}

// children yields the items of a list or the values of a map, merged ones too, each with the step to it.
func children(n *yamldoc.Node) iter.Seq2[yamlpath.Step, *yamldoc.Node] {
	return func(yield func(yamlpath.Step, *yamldoc.Node) bool) {
		if n.Kind == yamldoc.Map {
			for pair := range slices.Chunk(n.Pairs(), 2) {
				if !yield(yamlpath.Step{Key: pair[0].Name()}, pair[1]) {
					return
				}
			}
			return
		}
		for i, item := range n.Items {
			if !yield(yamlpath.Step{Kind: yamlpath.Index, Index: i}, item) {
				return
			}
		}
	}
}

// childOf returns the one child of n that step names, or nil. where is the path to n.
func childOf(n *yamldoc.Node, step yamlpath.Step, where yamlpath.Path) (*yamldoc.Node, error) {
	if n.Kind != containerOf(step) {
		return nil, nil
	}
	if step.Kind == yamlpath.Key {
		value, _, err := lookUp(n, step.Key, where)
		return value, err
	}
	at, found, err := pick(n, step, where)
	if !found {
		return nil, err
	}
	return n.Items[at], nil
}

func containerOf(step yamlpath.Step) yamldoc.Kind {
	if step.Kind == yamlpath.Key {
		return yamldoc.Map
	}
	return yamldoc.List
}

// readingFor returns path with the literal reading of the step at depth, if n has the key that this names.
func readingFor(n *yamldoc.Node, path yamlpath.Path, depth int) yamlpath.Path {
	literal := path[depth].Literal
	if n == nil || len(literal) == 0 || n.Kind != containerOf(literal[0]) {
		return path
	}
	hasField := func(item *yamldoc.Node) bool { return fieldOf(item, literal[0].Field) != nil }
	if n.Kind == yamldoc.Map && valueOf(n, literal[0].Key) != nil ||
		n.Kind == yamldoc.List && slices.ContainsFunc(n.Items, hasField) {
		return path.Replace(depth, literal...)
	}
	return path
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

// valueOf reads a key as a program that loads the map does: of duplicates, the last counts.
func valueOf(n *yamldoc.Node, name string) *yamldoc.Node {
	value, _, duplicated := lookUp(n, name, nil)
	if duplicated != nil {
		value = yamldoc.Values(n.Pairs())[name]
	}
	return value.Resolved()
}

// pick finds the item of a list that step names.
func pick(list *yamldoc.Node, step yamlpath.Step, where yamlpath.Path) (at int, found bool, err error) {
	if step.Kind == yamlpath.Index {
		at, found = position(step.Index, list)
		return at, found, nil
	}
	isSpelledSo := func(item *yamldoc.Node) bool {
		return step.Kind == yamlpath.Match && matches(item, step) && fieldOf(item, step.Field).Text == step.Value
	}
	hasOneSpelledSo := slices.ContainsFunc(list.Items, isSpelledSo)
	for i, item := range list.Items {
		if !matches(item, step) || hasOneSpelledSo && !isSpelledSo(item) {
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

func matches(item *yamldoc.Node, selector yamlpath.Step) bool {
	switch field := fieldOf(item, selector.Field); {
	case field == nil || field.IsCollection():
		return false
	case selector.Kind == yamlpath.Prefix:
		return strings.HasPrefix(field.Text, selector.Value)
	default:
		return field.Text == selector.Value || !isNumber(field) && field.Canonical() == selector.Value
	}
}

// fieldOf returns what keys lead to from a list's item, or nil.
func fieldOf(item *yamldoc.Node, keys yamlpath.Path) *yamldoc.Node {
	field := item.Resolved()
	for depth := 0; depth < len(keys); depth++ {
		if field == nil || field.Kind != yamldoc.Map {
			return nil
		}
		keys = readingFor(field, keys, depth)
		field = valueOf(field, keys[depth].Key)
	}
	return field
}

func position(index int, list *yamldoc.Node) (at int, inside bool) {
	if index < 0 {
		index += len(list.Items)
	}
	return index, 0 <= index && index < len(list.Items)
}
