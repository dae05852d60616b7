package yamledit

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"keelson/internal/base/nearest"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// Flag is one of a command's, however a file spells it.
type Flag struct {
	dashes, name string
	// Values are those that it is to have: one for each time that it is given.
	Values []FlagValue
}

// FlagValue is one value of a flag.
type FlagValue struct {
	Text   string
	IsBool bool
}

// NewFlag reads a flag's name, with or without its dashes.
func NewFlag(given string) (*Flag, error) {
	word := readFlagWord(given)
	if !strings.HasPrefix(given, "-") {
		word = readFlagWord("--" + given)
	}
	if word.name == "" || word.hasValue || strings.ContainsAny(given, " \t\r\n") {
		return nil, errors.New("flag must be a flag's name alone, such as --region: give what it is set to as value")
	}
	return &Flag{dashes: word.dashes, name: word.name}, nil
}

// flagWord is an item such as --name=value. Its name is empty when the item is no flag.
type flagWord struct {
	dashes, name, value string
	hasValue            bool
}

func readFlagWord(text string) (word flagWord) {
	rest := strings.TrimLeft(text, "-")
	if word.dashes = text[:len(text)-len(rest)]; word.dashes == "-" || word.dashes == "--" {
		word.name, word.value, word.hasValue = strings.Cut(rest, "=")
	}
	return word
}

// use is one place at which a command has a flag.
type use struct {
	flagWord
	start, end int // its items
}

func (u use) isSplit() bool { return u.end-u.start == 2 }

// takes reports whether the next item is a bare flag's value. After one letter, -4 is more likely another flag.
func (word flagWord) takes(next string) bool {
	isNegative := len(next) > 1 && '0' <= next[1] && next[1] <= '9'
	return !word.hasValue && (!strings.HasPrefix(next, "-") || next == "-" || isNegative && len(word.name) > 1)
}

// usesIn returns every flag of a command.
func usesIn(items []*yamldoc.Node) (uses []use) {
	for i := 0; i < len(items); i++ {
		found := use{readFlagWord(items[i].Resolved().Text), i, i + 1}
		if found.name == "" || items[i].Resolved().Kind != yamldoc.String { // -1 is a number
			continue
		}
		if i+1 < len(items) && found.takes(items[i+1].Resolved().Text) {
			i++
			found.value, found.hasValue, found.end = items[i].Resolved().Text, true, i+1
		}
		uses = append(uses, found)
	}
	return uses
}

func (f *Flag) usesIn(items []*yamldoc.Node) []use {
	return slices.DeleteFunc(usesIn(items), func(found use) bool { return found.name != f.name })
}

// flagForm is how a collection holds flags.
type flagForm int

const (
	asCommand flagForm = iota
	asMap              // kubeadm's extraArgs up to v1beta3
	asPairs            // and from v1beta4: a list of name and value
)

// formOf returns the form of n. An empty one is a command, unless it is kubeadm's, which only its version tells.
func (e *Editor) formOf(n *yamldoc.Node, where yamlpath.Path) (flagForm, error) {
	isCollection := func(item *yamldoc.Node) bool { return item.Resolved().IsCollection() }
	isNoPair := func(item *yamldoc.Node) bool { return fieldOf(item, pairName) == nil }
	switch {
	case isNothing(n) || n.Kind == yamldoc.List && len(n.Items) == 0:
		version, _ := Get(e.Root, yamlpath.Path{{Key: "apiVersion"}}) // one that cannot be read is not kubeadm's
		if version == nil || !strings.HasPrefix(version.Text, "kubeadm.k8s.io/") {
			return asCommand, nil
		} else if slices.Contains([]string{"v1beta1", "v1beta2", "v1beta3"}, path.Base(version.Text)) {
			return asMap, nil
		}
		return asPairs, nil
	case n.Kind == yamldoc.Map && len(where) > 0 && strings.HasSuffix(strings.ToLower(where[len(where)-1].Key), "args"):
		return asMap, nil
	case n.Kind == yamldoc.List && !slices.ContainsFunc(n.Items, isCollection):
		return asCommand, checkIsNoShellLine(n, where)
	case n.Kind == yamldoc.List && !slices.ContainsFunc(n.Items, isNoPair) &&
		!slices.ContainsFunc(n.Items, hasMoreThanAPair):
		return asPairs, nil
	}
	return 0, fmt.Errorf("flag needs a command's list of words, or kubeadm's extraArgs, but %s is %s of another kind; "+
		"end key at the list, as in containers[0].command", describe(where), n.Kind)
}

var pairName, pairValue = yamlpath.Path{{Key: "name"}}, yamlpath.Path{{Key: "value"}}

func hasMoreThanAPair(item *yamldoc.Node) bool {
	return slices.ContainsFunc(keysOf(item.Resolved()), func(key string) bool { return key != "name" && key != "value" })
}

func checkIsNoShellLine(command *yamldoc.Node, where yamlpath.Path) error {
	if shellLineAt(command.Items) < 0 {
		return nil
	}
	return shellLineError(where)
}

func shellLineError(where yamlpath.Path) error {
	return fmt.Errorf("%s gives a shell one line, whose flags are no items; set that line as a whole", describe(where))
}

// shellLineAt returns the index that follows a shell's -c, or else -1.
func shellLineAt(items []*yamldoc.Node) int {
	inShellOptions := false
	for i, item := range items {
		text := item.Resolved().Text
		if inShellOptions && readFlagWord(text).dashes == "-" && strings.HasSuffix(text, "c") {
			return i + 1
		}
		inShellOptions = slices.Contains([]string{"sh", "bash", "dash", "ash"}, path.Base(text)) ||
			inShellOptions && (strings.HasPrefix(text, "-") || text == "pipefail")
	}
	return -1
}

// commandHalves are the lists that a Pod's container, and a Compose service, join into one command.
var commandHalves = [][2]string{{"command", "args"}, {"entrypoint", "command"}}

// checkOtherHalf looks at the rest of the command whose one list the target leads to.
func (e *Editor) checkOtherHalf(target Target) error {
	last := len(target.Path) - 1
	if target.Flag == nil || last < 0 {
		return nil
	}
	containers, err := find(e.Root, target.Path[:last])
	if err != nil {
		return err
	}
	for _, halves := range commandHalves {
		own := slices.Index(halves[:], target.Path[last].Key)
		if own < 0 {
			continue
		}
		for _, container := range containers.values {
			other := fieldOf(container, yamlpath.Path{{Key: halves[1-own]}})
			switch {
			case other == nil || other.Kind != yamldoc.List:
			case own == 1 && shellLineAt(other.Items) == len(other.Items):
				return shellLineError(target.Path)
			case len(target.Flag.usesIn(other.Items)) > 0:
				e.warnf("the flag %s is in the %s beside %s; to reach it there, end key at %[2]s",
					target.Flag.name, halves[1-own], target.Path)
			}
		}
	}
	return nil
}

// valuesIn returns what n gives the flag, and the names of all its flags. A bare flag has the value true.
func (f *Flag) valuesIn(n *yamldoc.Node, form flagForm) (values []*yamldoc.Node, names []string) {
	add := func(name string, value *yamldoc.Node) {
		if names = append(names, name); name == f.name {
			values = append(values, value)
		}
	}
	switch {
	case isNothing(n):
	case form == asMap:
		for step, value := range children(n) {
			add(step.Key, value.Resolved())
		}
	case form == asPairs:
		for _, item := range n.Items {
			add(fieldOf(item, pairName).Text, cmp.Or(fieldOf(item, pairValue), yamldoc.NewString("")))
		}
	default:
		for _, found := range usesIn(n.Items) {
			if found.hasValue {
				add(found.name, yamldoc.NewString(found.value))
			} else {
				add(found.name, &yamldoc.Node{Kind: yamldoc.Bool, Text: "true"})
			}
		}
	}
	return values, names
}

// findFlag returns the flag's values in n, and how n holds flags.
func (e *Editor) findFlag(n *yamldoc.Node, target Target) ([]*yamldoc.Node, flagForm, error) {
	form, err := e.formOf(n, target.Path)
	if err != nil {
		return nil, form, err
	}
	values, names := target.Flag.valuesIn(n, form)
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, target.Flag.name+" ") }) {
		return nil, form, fmt.Errorf("%s has the flag %s and its value in one item, with a space between; "+
			"join them with =, or pick that item with [^=beginning]", describe(target.Path), target.Flag.name)
	}
	if len(values) == 0 && target.MustExist {
		err = fmt.Errorf("%s has no flag %s: %s", describe(target.Path), target.Flag.name,
			nearest.Offer(target.Flag.name, names))
	}
	return values, form, err
}

// readFlag returns nil for a flag that is not there, and a list for one that is repeated.
func (e *Editor) readFlag(n *yamldoc.Node, target Target) (*yamldoc.Node, error) {
	values, _, err := e.findFlag(n, target)
	if len(values) > 1 {
		return &yamldoc.Node{Kind: yamldoc.List, Items: values}, err
	}
	return gather(nil, values), err
}

// setFlag gives the flag its values, and with none removes it.
func (w *walk) setFlag(n *yamldoc.Node) (*yamldoc.Node, error) {
	old, form, err := w.editor.findFlag(n, w.target())
	if err != nil || len(old) == 0 && (w.OnlyExisting || len(w.Flag.Values) == 0) {
		return n, err
	}
	if isNothing(n) || len(n.Items) == 0 {
		kind := yamldoc.List
		if form == asMap {
			kind = yamldoc.Map
		}
		if n == nil || n.Kind != kind {
			n = inPlaceOf(n, &yamldoc.Node{Kind: kind})
		}
	}
	switch form {
	case asMap:
		return w.setFlagInMap(n)
	case asPairs:
		return withItems(n, w.Flag.setInPairs(n.Items)), nil
	}
	return withItems(n, w.setInCommand(n.Items)), nil
}

func (w *walk) setFlagInMap(n *yamldoc.Node) (*yamldoc.Node, error) {
	inner := w.along(append(slices.Clip(w.Path), yamlpath.Step{Key: w.Flag.name, Quoted: true}))
	switch inner.Flag, inner.Typing = nil, Stated; len(w.Flag.Values) {
	case 0:
		inner.Action = Remove
	case 1: // kubeadm takes only strings
		inner.Action, inner.Value = Set, yamldoc.NewString(w.Flag.Values[0].Text)
	default:
		return nil, fmt.Errorf("%s is a map, which cannot repeat a flag; give one value", describe(w.Path))
	}
	return inner.descend(n, len(w.Path))
}

func (f *Flag) setInPairs(old []*yamldoc.Node) (items []*yamldoc.Node) {
	pair := func(value FlagValue) *yamldoc.Node {
		text := yamldoc.NewString
		fields := []*yamldoc.Node{text("name"), text(f.name), text("value"), text(value.Text)}
		return &yamldoc.Node{Kind: yamldoc.Map, Items: fields}
	}
	values, end := f.Values, -1
	for _, item := range old {
		if fieldOf(item, pairName).Text != f.name {
			items = append(items, item)
		} else if len(values) > 0 {
			items, values = append(items, overlay(item, pair(values[0]))), values[1:]
			end = len(items)
		}
	}
	if end < 0 {
		end = len(items)
	}
	for i, value := range values {
		items = slices.Insert(items, end+i, pair(value))
	}
	return items
}

// setInCommand keeps each use of the flag in its place. Further ones follow the last, or else the last of any flag.
func (w *walk) setInCommand(old []*yamldoc.Node) (items []*yamldoc.Node) {
	own, values := w.Flag.usesIn(old), w.Flag.Values
	model, end := w.Flag.likeNeighbours(old)
	done := 0
	for _, found := range own {
		items, done = append(items, old[done:found.start]...), found.end
		if len(values) == 0 {
			continue
		}
		if found.isSplit() && values[0].IsBool && yamldoc.PlainKind(found.value) != yamldoc.Bool {
			w.editor.warnf("the item after %s%s in %s was taken for its value, and replaced",
				found.dashes, found.name, describe(w.Path))
		}
		if model.dashes = found.dashes; found.hasValue {
			model.isSplit = found.isSplit()
		}
		items, values = append(items, model.respell(old[found.start:found.end], found, values[0])...), values[1:]
	}
	if len(own) == 0 {
		items, done = slices.Clone(old[:end]), end
	}
	for _, value := range values {
		items = append(items, model.spell(value)...)
	}
	return append(items, old[done:]...)
}

// spelling is one way to write a flag.
type spelling struct {
	dashes, name string
	isSplit      bool
}

// likeNeighbours returns how a new flag is to be written, and its place: before whatever follows the last flag.
func (f *Flag) likeNeighbours(items []*yamldoc.Node) (model spelling, at int) {
	model, at = spelling{dashes: f.dashes, name: f.name}, len(items)
	for _, neighbour := range usesIn(items) {
		if at = neighbour.end; len(neighbour.name) == 1 { // one letter has one dash, whatever the others have
			continue
		}
		if len(f.name) > 1 {
			model.dashes = neighbour.dashes
		}
		if neighbour.hasValue && yamldoc.PlainKind(neighbour.value) != yamldoc.Bool { // those always have =
			model.isSplit = neighbour.isSplit()
		}
	}
	return model, at
}

func (s spelling) spell(value FlagValue) []*yamldoc.Node {
	if s.isSplit && !value.IsBool && !strings.HasPrefix(value.Text, "-") {
		return []*yamldoc.Node{yamldoc.NewString(s.dashes + s.name), yamldoc.NewString(value.Text)}
	}
	return []*yamldoc.Node{yamldoc.NewString(s.dashes + s.name + "=" + value.Text)}
}

// respell returns the items of a use with a value, and the same items if it has that one.
func (s spelling) respell(old []*yamldoc.Node, found use, value FlagValue) []*yamldoc.Node {
	isBareAndTrue := !found.hasValue && value == FlagValue{"true", true}
	if isBareAndTrue || found.hasValue && found.value == value.Text && (!found.isSplit() || !value.IsBool) {
		return old
	}
	items := s.spell(value)
	for i := range min(len(old), len(items)) {
		items[i] = overlay(old[i], items[i])
	}
	return items
}
