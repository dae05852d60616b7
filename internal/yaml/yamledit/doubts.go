package yamledit

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// This file holds the warnings about edits that are valid, but are probably not what was meant.

// maxWarnings keeps a [*] over a long list from burying the user.
const maxWarnings = 20

func (e *Editor) warnf(format string, args ...any) {
	switch warning := fmt.Sprintf(format, args...); {
	case slices.Contains(e.Warnings, warning), len(e.Warnings) > maxWarnings:
	case len(e.Warnings) == maxWarnings:
		e.Warnings = append(e.Warnings, "further warnings are left out")
	default:
		e.Warnings = append(e.Warnings, warning)
	}
}

// warnOfSpelling looks for the reason why a path leads nowhere. It reports whether it found one.
func (e *Editor) warnOfSpelling(m miss) (warned bool) {
	for depth, step := range m.path {
		switch {
		case depth < m.depth() || step.Kind != yamlpath.Key || step.Quoted:
		case step.Key == "*":
			e.warnf("the * in %s is a key of that name. For every item or value, write %s",
				m.path, m.path.Replace(depth, yamlpath.Step{Kind: yamlpath.Every}))
			return true
		case step.Key == "**", depth == 0 && len(m.path) > 1 && step.Key == "$", depth == 0 && isPointer(m):
			e.warnf("%q in %s is a key of that name. Paths are written as a.b[0].c, and a[*].c", step.Key, m.path)
			return true
		case strings.IndexAny(step.Key, `"'`) == 0:
			e.warnf("the quote in %s is part of a key, since it does not close at the end of that key", m.path)
			return true
		}
	}
	for start, parent := range m.trail {
		if parent.Kind != yamldoc.Map {
			continue
		}
		for end := max(start+2, m.depth()+1); end <= endOfKeys(m.path, start); end++ {
			if meant := joinKeys(m.path, start, end); valueOf(parent, meant[start].Key) != nil {
				e.warnf("%s reads or creates nested keys beside the key %q. For that key, write %s",
					m.path, meant[start].Key, meant)
				return true
			}
		}
	}
	return false
}

// isPointer reports whether a path reads as a JSON pointer, such as /items/0/name, into a key that exists.
func isPointer(m miss) bool {
	parts := strings.Split(m.path[0].Key, "/")
	return len(parts) > 1 && parts[0] == "" && m.parent().Kind == yamldoc.Map && valueOf(m.parent(), parts[1]) != nil
}

// warnOfFlagSpelling catches a [^=--name=] at a command that spells the flag otherwise, or has its value apart.
func (w *walk) warnOfFlagSpelling(list *yamldoc.Node, depth int) {
	step := w.Path[depth]
	name := readFlagWord(step.Value).name
	if step.Kind != yamlpath.Prefix || step.Field != nil || name == "" {
		return
	}
	for _, found := range usesIn(list.Items) {
		isPicked := matches(list.Items[found.start], step)
		isMissed := !isPicked && found.name == name && readFlagWord(step.Value).value == ""
		if isMissed || isPicked && found.isSplit() {
			w.editor.warnf("%s does not pick the whole flag %s%s, as the list spells it. For any spelling, end key at the "+
				"list, and give flag: %[2]s%[3]s", w.Path[:depth+1], found.dashes, found.name)
		}
	}
}

// warnOfFlatSiblings catches evictionHard.memory.available, where the new key's siblings have dots in their names.
func (e *Editor) warnOfFlatSiblings(m miss) {
	start, end := m.depth(), endOfKeys(m.path, m.depth())
	if m.parent().Kind != yamldoc.Map || end-start < 2 || m.path[start].Quoted || m.path[start].Literal != nil {
		return
	}
	var flat string
	for step, value := range children(m.parent()) {
		if dotted := strings.Contains(step.Key, "."); value.Resolved().Kind != yamldoc.Map && dotted {
			flat = step.Key
		} else if value.Resolved().Kind == yamldoc.Map && !dotted {
			return // this map nests too
		}
	}
	if flat != "" {
		e.warnf("%s creates nested keys among flat ones such as %q. For one key with dots, write %s",
			m.path, flat, joinKeys(m.path, start, end))
	}
}

// endOfKeys returns the place of the first step from start that is no key.
func endOfKeys(path yamlpath.Path, start int) int {
	for start < len(path) && path[start].Kind == yamlpath.Key {
		start++
	}
	return start
}

// joinKeys returns path with the keys from start to end made into one.
func joinKeys(path yamlpath.Path, start, end int) yamlpath.Path {
	var keys []string
	for _, step := range path[start:end] {
		keys = append(keys, step.Key)
	}
	return slices.Concat(path[:start], yamlpath.Path{{Key: strings.Join(keys, ".")}}, path[end:])
}

// warnOfLostType compares a value with the one that replaces it, and so on down through maps.
func (w *walk) warnOfLostType(old, value *yamldoc.Node, where yamlpath.Path) {
	old = old.Resolved()
	switch {
	case old == nil || w.Typing == Same:
	case old.Kind == yamldoc.Map && value.Kind == yamldoc.Map:
		before := yamldoc.Values(old.Pairs())
		for step, child := range children(value) {
			w.warnOfLostType(before[step.Key], child, append(slices.Clip(where), step))
		}
	case old.Kind == yamldoc.List && value.Kind == yamldoc.List, yamldoc.Equal(old, value):
	case old.Tag != "" && value.Tag == "":
		w.editor.warnf("%s loses its tag %s. To keep that, set value_type: same", describe(where), old.Tag)
	case w.Typing == Inferred && w.isSurprise(old, value):
		w.editor.warnf("%s was %s, and becomes %s. To keep its type, set value_type: same",
			describe(where), old.Kind, value.Kind)
	}
}

// isSurprise reports whether the user may well not know that the type changes.
func (w *walk) isSurprise(old, value *yamldoc.Node) bool {
	switch {
	case old.Kind == value.Kind, old.Kind == yamldoc.Null, old.IsCollection():
		return false
	case old.Kind != yamldoc.String: // "0600" stays a string, where the file had the number 0644
		return value.Kind == yamldoc.String && yamldoc.PlainKind(value.Text) == old.Kind
	case value.IsCollection(), value.Kind == yamldoc.Null:
		return w.Given.Kind == yamldoc.String
	}
	return true
}

// settingName matches the --v= of a flag, or the PATH= of a variable.
var settingName = lazy.Regexp(`^[\w.-]+=`)

// warnOfSecondSetting catches --v=4 being added to a list that has --v=2.
func (w *walk) warnOfSecondSetting(list, value *yamldoc.Node) {
	same := yamlpath.Step{Kind: yamlpath.Prefix, Value: settingName().FindString(value.Text)}
	conflicts := func(item *yamldoc.Node) bool { return matches(item, same) && !yamldoc.Equal(item, value) }
	if same.Value != "" && slices.ContainsFunc(list.Items, conflicts) {
		w.editor.warnf("%s now has %s more than once. To replace it instead, set the key %s",
			describe(w.Path), same.Value, append(slices.Clip(w.Path), same))
	}
}
