package yamledit

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"keelson/internal/yaml/yamldoc"
)

// anchors holds the version of each anchored node in one version of a document.
type anchors map[*yamldoc.Anchor]*yamldoc.Node

// setsWholeValue reports whether the edit lays a map or list over what is there, aliases included.
func (w *walk) setsWholeValue() bool {
	if w.Path.PicksByText() {
		return false
	}
	return (w.Action == Set || w.Action == Update) && w.Current == nil && w.Value.IsCollection()
}

// updateAliases makes the aliases of the edited root agree with its anchors.
func (w *walk) updateAliases(root *yamldoc.Node) (*yamldoc.Node, error) {
	updated, edited, err := w.relinkUntilStable(root)
	if err != nil || !w.setsWholeValue() {
		return updated, err
	}
	if kept, err := w.redoKeepingAliases(edited); err == nil && kept != nil && yamldoc.Equal(kept, updated) {
		return kept, nil
	}
	return updated, nil
}

// redoKeepingAliases is for setting {a: 2, b: 2} over {a: &x 1, b: *x}. The first attempt replaced
// the alias, since it still stood for 1. This one starts again from the original, with aliases that
// stand for the edited anchors, and so can keep it. It returns nil if no alias is affected.
func (w *walk) redoKeepingAliases(edited anchors) (*yamldoc.Node, error) {
	defer func(warnings []string) { w.editor.Warnings = warnings }(w.editor.Warnings)
	targets := anchors{}
	root, err := relink(w.editor.Root, targets, targets)
	if err != nil {
		return nil, err
	}
	maps.Copy(targets, edited)
	if root, err = relink(root, targets, anchors{}); err != nil || root == w.editor.Root {
		return nil, err
	}
	if root, err = w.start(root); err != nil {
		return nil, err
	}
	root, _, err = w.relinkUntilStable(root)
	return root, err
}

// relinkUntilStable is for setting {a: 2, b: 1} over {a: &x 1, b: *x}. Relinking turns b into 2,
// so the edit is made again, until the data holds. Each round replaces at least one alias or
// overrides a merged key, so the rounds end. It also returns the anchors of the result.
func (w *walk) relinkUntilStable(root *yamldoc.Node) (*yamldoc.Node, anchors, error) {
	for {
		found := anchors{}
		linked, err := relink(root, found, found)
		if err != nil || linked == root || !w.setsWholeValue() {
			return linked, found, err
		}
		if root, err = w.start(linked); err != nil {
			return nil, nil, err
		}
	}
}

// relink points aliases at their targets, and adds each anchor that it passes to found.
func relink(n *yamldoc.Node, targets, found anchors) (*yamldoc.Node, error) {
	if n.Kind == yamldoc.Alias {
		switch target := targets[n.Target.Anchor]; target {
		case nil:
			return nil, fmt.Errorf("this would remove the anchor &%s, which an alias still uses; "+
				"replace or remove *%[1]s first", n.Text)
		case n.Target:
			return n, nil
		default:
			alias := *n
			alias.Target = target
			return &alias, nil
		}
	}
	result := n
	for i, item := range n.Items {
		linked, err := relink(item, targets, found)
		if err != nil {
			return nil, err
		}
		if linked != item {
			if i > 0 && n.Items[i-1].Kind == yamldoc.Merge && !canBeMerged(linked.Resolved()) {
				return nil, errors.New("a << merge uses this anchor, so it must stay a map; remove the merge first")
			}
			if result == n {
				result = n.WithItems(slices.Clone(n.Items))
			}
			result.Items[i] = linked
		}
	}
	if n.Anchor != nil {
		found[n.Anchor] = result
	}
	return result, nil
}

func canBeMerged(n *yamldoc.Node) bool {
	isNoMap := func(item *yamldoc.Node) bool { return item.Resolved().Kind != yamldoc.Map }
	return n.Kind == yamldoc.Map || n.Kind == yamldoc.List && !slices.ContainsFunc(n.Items, isNoMap)
}
