package yamledit

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/nearest"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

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

// missingError says what is there in place of what the path names.
func (m miss) missingError() error {
	parent, step, where := m.parent(), m.path[m.depth()], m.path[:m.depth()]
	var reason string
	switch {
	case parent.IsBlank(), parent.IsCollection() && len(parent.Items) == 0:
		reason = describe(where) + " is empty"
	case parent.Kind != containerOf(step):
		reason = fmt.Sprintf("%s is %s%s", describe(where), parent.Kind, withinHint(parent, where))
	case step.Kind == yamlpath.Index:
		reason = fmt.Sprintf("the list has length %d", len(parent.Items))
	case step.Kind == yamlpath.Key:
		reason = nearest.Offer(step.Key, keysOf(parent))
	default:
		reason = offerItems(step.Value, parent, step.Field)
	}
	return fmt.Errorf("%s does not exist: %s", m.path[:m.depth()+1], reason)
}

func keysOf(n *yamldoc.Node) (names []string) {
	for pair := range slices.Chunk(n.Pairs(), 2) {
		names = append(names, pair[0].Name())
	}
	return names
}

// offerItems names the items of a list by a field, or else by their own text.
func offerItems(wanted string, list *yamldoc.Node, field yamlpath.Path) string {
	var names []string
	for _, item := range list.Items {
		if name := fieldOf(item, field); name != nil && !name.IsCollection() {
			names = append(names, harmlessStart(name.Text))
		}
	}
	switch {
	case len(names) == 0 && len(field) > 0:
		return fmt.Sprintf("no item has the field %s", field)
	case len(names) == 0:
		return "no item is a scalar"
	}
	return nearest.Offer(harmlessStart(wanted), names)
}

// harmlessStart is --token= of --token=abc, and https:// of a URL with a user, since the rest may be secret.
func harmlessStart(text string) string {
	if scheme, rest, isURL := strings.Cut(text, "://"); isURL && strings.Contains(rest, "@") {
		text = scheme + "://"
	}
	return strings.SplitAfterN(text, "=", 2)[0]
}
