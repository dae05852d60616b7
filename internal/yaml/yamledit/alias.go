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

// overlays reports whether the edit lays a map or list over what is there, aliases included.
func (w *walk) overlays() bool {
	return (w.Action == Set || w.Action == Update) && w.Current == nil && w.Value.IsCollection()
}

// settleAliases makes the aliases of the edited root agree with its anchors. A whole value may
// change an anchor and its aliases alike. Those looked different when it was laid over them, so
// it is laid over the original once more, with aliases that already have their new data.
func (w *walk) settleAliases(root *yamldoc.Node) (*yamldoc.Node, error) {
	settled, edited, err := w.settle(root)
	if err != nil || !w.overlays() {
		return settled, err
	}
	defer func(warnings []string) { w.editor.Warnings = warnings }(w.editor.Warnings)
	targets := anchors{}
	ahead, err := relink(w.editor.Root, targets, targets)
	if maps.Copy(targets, edited); err == nil {
		ahead, err = relink(ahead, targets, anchors{})
	}
	if err == nil && ahead != w.editor.Root {
		if root, err = w.descend(ahead, 0); err == nil {
			root, _, err = w.settle(root)
		}
		if err == nil && yamldoc.Equal(root, settled) {
			return root, nil
		}
	}
	return settled, nil
}

// settle relinks root. A whole value may change an anchor and yet want the old
// data where its alias stands, so it is laid over the result again until it
// holds. Each round replaces at least one alias or overrides a merged key.
func (w *walk) settle(root *yamldoc.Node) (*yamldoc.Node, anchors, error) {
	for {
		found := anchors{}
		linked, err := relink(root, found, found)
		if err != nil || linked == root || !w.overlays() {
			return linked, found, err
		}
		if root, err = w.descend(linked, 0); err != nil {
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
