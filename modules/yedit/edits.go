package yedit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

// step is an edit, with its arguments as the user gave them.
type step struct {
	yamledit.Edit
	given target
}

func isGiven(raw json.RawMessage) bool { return raw != nil && string(raw) != "null" }

// steps turns the arguments into edits, before any file is touched.
func (a *args) steps() ([]step, error) {
	edits := a.Edits
	switch {
	case a.State == "list":
		return nil, nil
	case len(edits) > 0 && isGiven(a.Value):
		return nil, errors.New("value and edits exclude each other: move the key and value into edits")
	case edits != nil && !isGiven(a.Value):
		// The task has edits, and none of its own.
	case a.State == "present" && a.Value == nil && a.Flag == "" && (a.Key == "" || isGiven(a.Content)):
		// The task only writes content, or sets the file's attributes.
	case a.State == "present" && a.Key+a.Flag == "" && !isGiven(a.Value) && a.action() == "set":
		// A wrapper that passes every argument, unset ones as null, must not empty the file.
	default:
		edits = []editArgs{{target: a.target, Action: a.action()}}
	}

	steps := make([]step, len(edits))
	for i, given := range edits {
		given.State, given.Unique = cmp.Or(given.State, a.State), cmp.Or(given.Unique, a.Unique)
		given.Within = cmp.Or(given.Within, a.Within)
		if !isTrue(given.OnlyExisting) { // an edit's own choice of the two wins over the task's
			given.MustExist = cmp.Or(given.MustExist, a.MustExist)
		}
		if !isTrue(given.MustExist) {
			given.OnlyExisting = cmp.Or(given.OnlyExisting, a.OnlyExisting)
		}
		edit, err := given.edit(a.Separator)
		if err != nil {
			return nil, a.inEdit(i, err)
		}
		if edit.Action == yamledit.Remove && len(edit.Path) == 0 && a.Src == "" {
			// No file is at stake, so this empties the document, as the Python module does.
			edit = yamledit.Edit{Within: edit.Within, Value: &yamldoc.Node{Kind: yamldoc.Map}}
		}
		steps[i] = step{edit, given.target}
	}
	return steps, nil
}

// warnOfIgnored names the arguments that have no effect. The Python module ignores them too, so they are no error.
func (a *args) warnOfIgnored(task *ansible.Task, steps []step) {
	if len(a.Edits) > 0 && (a.Key+a.Flag != "" || a.action() != "set" || a.Index != nil || a.ValueType != "") {
		task.Warnf("key, flag, value_type, index, update, append and insert have no effect beside edits: " +
			"give them in each edit")
	}
	unknownTypes := map[string]bool{}
	for _, s := range steps {
		if name := s.given.ValueType; name != sameType && !yamldoc.IsTypeName(name) && !unknownTypes[name] {
			unknownTypes[name] = true
			task.Warnf("value_type %q is unknown, so a string is read as YAML. "+
				"The types are str, same, bool, int, float, list, dict, yaml and json", name)
		}
		switch given := s.given; {
		case s.Action == yamledit.Remove && (isGiven(given.Value) || isGiven(given.CurrValue)):
			task.Warnf("absent removes all of %s, whatever the value: "+
				"to remove one value from it, give that as value, with update", given.Key)
		case s.Action == yamledit.Set && (given.Index != nil || isGiven(given.CurrValue)):
			task.Warnf("this sets all of %s, whatever index or curr_value says: "+
				"to replace one item of it, use update", given.Key)
		}
	}
}

func (a *args) inEdit(i int, err error) error {
	if len(a.Edits) == 0 {
		return err
	}
	return fmt.Errorf("edits[%d]: %w", i, err)
}

func (a *args) action() string {
	switch {
	case a.Update:
		return "update"
	case a.Append:
		return "append"
	case a.Insert:
		return "insert"
	}
	return "set"
}

var actions = map[string]yamledit.Action{
	"update": yamledit.Update, "append": yamledit.Append, "insert": yamledit.Insert,
}

// sameType is the value_type that takes the type from the old value.
const sameType = "same"

func isTrue(flag *bool) bool { return flag != nil && *flag }

// parse reads the arguments that say where.
func (t target) parse(separator string) (where yamledit.Target, err error) {
	if where.MustExist = isTrue(t.MustExist); where.MustExist && isTrue(t.OnlyExisting) {
		return where, errors.New("must_exist and only_existing exclude each other: one fails where the other passes")
	}
	if t.Flag != "" {
		if where.Flag, err = yamledit.NewFlag(t.Flag); err != nil {
			return where, err
		}
	}
	if where.Within, err = yamlpath.Parse(t.Within, separator); err != nil {
		return where, fmt.Errorf("within: %w", err)
	}
	where.Path, err = yamlpath.Parse(t.Key, separator)
	return where, err
}

func (e editArgs) edit(separator string) (edit yamledit.Edit, err error) {
	where, err := e.parse(separator)
	if err != nil {
		return edit, err
	}
	edit = yamledit.Edit{Path: where.Path, Within: where.Within, MustExist: where.MustExist}
	edit.Index, edit.Unique, edit.OnlyExisting = e.Index, isTrue(e.Unique), isTrue(e.OnlyExisting)
	if where.Flag != nil {
		edit.Action, edit.Flag = yamledit.SetFlag, where.Flag
		edit.Flag.Values, err = e.flagValues()
		return edit, err
	}
	switch e.ValueType {
	case "":
		edit.Typing = yamledit.Inferred
	case sameType:
		edit.Typing, e.ValueType = yamledit.Same, ""
	}
	if e.State == "absent" {
		return e.removal(edit)
	}
	if e.Value == nil {
		return edit, errors.New("a value is missing: give one, or use state list to read or absent to remove")
	}
	edit.Action = actions[e.Action]
	if edit.Given, err = asGiven("value", e.Value); err != nil {
		return edit, err
	}
	if edit.Value, err = withType("value", edit.Given, e.ValueType); err != nil {
		return edit, err
	}
	if isGiven(e.CurrValue) {
		format := e.CurrValueFormat
		if format == "yaml" {
			format = "" // read as leniently as the value that it is to match
		}
		edit.Current, err = typed("curr_value", e.CurrValue, format)
	}
	return edit, err
}

func (e editArgs) removal(edit yamledit.Edit) (yamledit.Edit, error) {
	edit.Action = yamledit.RemoveFrom
	switch {
	case e.Index != nil:
		return edit, nil
	case e.Action == "update" && e.Value == nil:
		return edit, errors.New("absent with update needs the value or index to remove")
	case e.Action != "update" && (e.Key != "" || !isGiven(e.Value)):
		edit.Action = yamledit.Remove
		return edit, nil
	}
	var err error
	if edit.Given, err = asGiven("value", e.Value); err == nil {
		edit.Value, err = withType("value", edit.Given, e.ValueType)
	}
	return edit, err
}

// flagValues never reads a text as YAML, since a command gets its words as they are. A list in JSON is still one.
func (e editArgs) flagValues() (values []yamledit.FlagValue, err error) {
	switch {
	case e.Index != nil || isGiven(e.CurrValue) || cmp.Or(e.Action, "set") != "set":
		return nil, errors.New("flag has its own place, so leave out index, curr_value, update, append and insert")
	case e.State == "absent":
		return nil, nil
	case !isGiven(e.Value):
		return nil, errors.New("flag needs a value: give true for a switch, or use state absent to remove it")
	}
	given, err := asGiven("value", e.Value)
	if err == nil && e.ValueType != sameType && (e.ValueType != "" || isJSONList(given)) {
		given, err = withType("value", given, e.ValueType)
	}
	if err != nil {
		return nil, err
	}
	items := []*yamldoc.Node{given}
	if given.Kind == yamldoc.List {
		items = given.Items
	}
	for _, item := range items {
		if item.IsCollection() || item.Kind == yamldoc.Null {
			return nil, fmt.Errorf("a flag's value is a text, a number, a boolean or a list of those, and not %s", item.Kind)
		}
		isBool := item.Kind == yamldoc.Bool || strings.EqualFold(item.Text, "true") || strings.EqualFold(item.Text, "false")
		values = append(values, yamledit.FlagValue{Text: item.Text, IsBool: isBool})
	}
	return values, nil
}

func isJSONList(text *yamldoc.Node) bool {
	return strings.HasPrefix(text.Text, "[") && json.Valid([]byte(text.Text))
}

// typed reads an argument as a new value of the named type.
func typed(name string, raw json.RawMessage, typeName string) (*yamldoc.Node, error) {
	given, err := asGiven(name, raw)
	if err != nil {
		return nil, err
	}
	return withType(name, given, typeName)
}

func withType(name string, given *yamldoc.Node, typeName string) (*yamldoc.Node, error) {
	switch value, err := yamldoc.Typed(given, typeName); {
	case err == nil:
		return value, nil
	case typeName == "":
		return nil, fmt.Errorf("%s: %w", name, err)
	default:
		return nil, fmt.Errorf("%s is not of the type %s: %w", name, typeName, err)
	}
}

// asGiven reads an argument as a new value, in which strings are still strings.
func asGiven(name string, raw json.RawMessage) (*yamldoc.Node, error) {
	file, err := yamldoc.ParseJSON(string(raw))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	restore(file.Documents[0], raw)
	return file.Documents[0].Detached(), nil
}

var nonFinite = map[string]string{
	ansible.Infinity: ".inf", ansible.NegativeInfinity: "-.inf", ansible.NotANumber: ".nan",
}

// typedKey begins a key that is no string. JSON has none, so plugins/action/yedit.py writes them so.
const typedKey = "\ufdef"

// restore gives back to n what JSON lacks: infinity, NaN, and keys of other types. n was parsed from raw.
func restore(n *yamldoc.Node, raw json.RawMessage) {
	if n.Kind == yamldoc.Float {
		n.Text = cmp.Or(nonFinite[string(raw[n.Start:n.End])], n.Text)
	}
	for i, item := range n.Items {
		restore(item, raw)
		if text, isTyped := strings.CutPrefix(item.Text, typedKey); isTyped && n.Kind == yamldoc.Map && i%2 == 0 {
			item.Kind, item.Text = yamldoc.PlainKind(text), text
		}
	}
}
