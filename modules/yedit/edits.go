package yedit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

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
	case a.State == "present" && a.Value == nil && (a.Key == "" || isGiven(a.Content)):
		// The task only writes content, or sets the file's attributes.
	case a.State == "present" && a.Key == "" && !isGiven(a.Value) && a.action() == "set":
		// A wrapper that passes every argument, unset ones as null, must not empty the file.
	default:
		edits = []editArgs{{target: a.target, Action: a.action()}}
	}

	steps := make([]step, len(edits))
	for i, given := range edits {
		given.State, given.Unique = cmp.Or(given.State, a.State), cmp.Or(given.Unique, a.Unique)
		given.Within, given.MustExist = cmp.Or(given.Within, a.Within), cmp.Or(given.MustExist, a.MustExist)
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
	if len(a.Edits) > 0 && (a.Key != "" || a.action() != "set" || a.Index != nil || a.ValueType != "") {
		task.Warnf("key, value_type, index, update, append and insert have no effect beside edits: give them in each edit")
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
	where.MustExist = isTrue(t.MustExist)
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
	edit.Index, edit.Unique = e.Index, isTrue(e.Unique)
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
	value, err := typed("value", e.Value, e.ValueType)
	if err != nil {
		return edit, err
	}
	edit.Unwanted = []*yamldoc.Node{value}
	if e.ValueType == "" && e.Value[0] == '"' { // "80" removes the string as well as the number
		text, err := typed("value", e.Value, "str")
		edit.Unwanted = append(edit.Unwanted, text)
		return edit, err
	}
	return edit, nil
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
	nameNonFinite(file.Documents[0], raw)
	return file.Documents[0].Detached(), nil
}

var nonFinite = map[string]string{
	ansible.Infinity: ".inf", ansible.NegativeInfinity: "-.inf", ansible.NotANumber: ".nan",
}

// nameNonFinite gives YAML's spelling to the numbers in n that stand for infinity or NaN. n was parsed from raw.
func nameNonFinite(n *yamldoc.Node, raw json.RawMessage) {
	if n.Kind == yamldoc.Float {
		n.Text = cmp.Or(nonFinite[string(raw[n.Start:n.End])], n.Text)
	}
	for _, item := range n.Items {
		nameNonFinite(item, raw)
	}
}
