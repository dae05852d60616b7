package yamledit

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// This file refuses the edits that can only be mistakes. Those that may be meant get a warning, in doubts.go.

const selectors = "the selectors are [field=value], [field^=beginning], [^=beginning], [*] and an index"

// These match what other tools' selectors leave in a field's name, and in its value.
var (
	foreignOperator = lazy.Regexp(`[!$*~<>|]$|^[?@]`)
	foreignValue    = lazy.Regexp(`(,| and | or |&&|\|\|) *[\w.]+ *=|\*$`)
)

// checkSelectors looks at the steps that lead nowhere, so a field or a value that is really spelled so has won already.
func (e *Editor) checkSelectors(m miss, creates bool) error {
	for depth := m.depth(); depth < len(m.path); depth++ {
		step := m.path[depth]
		if step.Kind != yamlpath.Match {
			continue
		}
		hasField := func(item *yamldoc.Node) bool { return fieldOf(item, step.Field) != nil }
		isForeign := func(part yamlpath.Step) bool { return !part.Quoted && foreignOperator().MatchString(part.Key) }
		if slices.ContainsFunc(step.Field, isForeign) &&
			(depth > m.depth() || !slices.ContainsFunc(m.parent().Items, hasField)) {
			return fmt.Errorf("%s has a selector that yedit lacks: %s", m.path[:depth+1], selectors)
		}
		if step.Quoted || !foreignValue().MatchString(step.Value) {
			continue
		}
		problem := fmt.Errorf("%s looks for the one value %q: %s. If you mean that value, put it in quotes",
			m.path[:depth+1], step.Value, selectors)
		if creates {
			return problem
		}
		e.warnf("%v", problem) // an earlier run may have removed the item
	}
	return nil
}

// checkSize refuses, before any copy is made, a value that the places of a [*] would multiply past the limit.
func checkSize(value *yamldoc.Node, places int) error {
	if value != nil && places > 1 && len(value.AppendJSON(nil)) > yamldoc.MaxSize/places {
		return fmt.Errorf("the value, at %d places, would take the file past the limit of %d MiB",
			places, yamldoc.MaxSize>>20)
	}
	return nil
}

const vaultTag = "!vault"

func checkIsEncrypted(old, value *yamldoc.Node, where yamlpath.Path) error {
	if old.Tag == vaultTag && !strings.HasPrefix(strings.TrimSpace(value.Text), "$ANSIBLE_VAULT;") {
		return fmt.Errorf("%s is encrypted, and the value is not; give what `ansible-vault encrypt_string` prints, "+
			"or leave out value_type: same to store plain text", describe(where))
	}
	return nil
}

// withinHint is for a path that goes on into a string. It is empty unless that holds a document.
func withinHint(n *yamldoc.Node, where yamlpath.Path) string {
	if n.Kind != yamldoc.String || len(where) == 0 {
		return ""
	} else if file, err := yamldoc.Parse(n.Text); err != nil || !file.Documents[file.Filled()[0]].IsCollection() {
		return ""
	}
	return fmt.Sprintf(". It holds YAML or JSON: to go into that, give %s as within, and the rest as key", where)
}
