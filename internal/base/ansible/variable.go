package ansible

import (
	"reflect"
	"strings"
)

// Variable is one of a role's, as the tags of a module's argument and two more declare it:
//
//	Dir Path `arg:"r_dir" default:"/d" role:"{{ their_dir | default('/d') }}" for:"main,report" doc:"…"`
//
// The tag role is the role's default, where that is not the tag default. With "-" it has none, nor has
// a pointer or a raw value.
// The tag for lists the entry points that take the variable, where that is not every one.
type Variable struct {
	Name        string
	Default     any // nil for none
	EntryPoints []string
	Option      map[string]any // its entry in the argument specs
}

// VariablesOf returns those fields of a struct that have a description.
func VariablesOf(settings reflect.Type) (variables []Variable) {
	for _, o := range optionsOf(settings) {
		if o.doc == "" {
			continue
		}
		variable := Variable{Name: o.name, Default: o.roleDefault(), EntryPoints: tagList(o.field, "for")}
		variable.Option = o.documentForRole(variable.Default)
		variables = append(variables, variable)
	}
	return variables
}

func (o option) roleDefault() any {
	text, isOwn := o.field.Tag.Lookup("role")
	if !isOwn {
		text = o.fallback
	}
	value := reflect.New(o.field.Type).Elem()
	switch kind := typeName(o.field.Type); {
	case text == "-", text == "" && (value.Kind() == reflect.Pointer || kind == "raw"):
		return nil
	case strings.Contains(text, "{{") || kind == "path" || kind == "raw":
		return text
	case text != "" && new(Task).decode(value, quote(text), o.name) != nil:
		panic(o.name + " has a default of another type")
	}
	return value.Interface()
}

func (o option) documentForRole(roleDefault any) map[string]any {
	entry, _ := documentType(o.field.Type)
	entry["description"] = o.doc
	switch {
	case o.secret: // Ansible would quote a value of the wrong type
		entry["type"], entry["no_log"] = "raw", true
	case entry["type"] == "path": // its "~" is the host's to expand
		entry["type"] = "str"
	}
	if len(o.choices) > 0 && roleDefault == "" {
		entry["choices"] = append([]string{""}, o.choices...)
	} else if len(o.choices) > 0 {
		entry["choices"] = o.choices
	}
	if text, _ := roleDefault.(string); roleDefault != nil && roleDefault != "" && !strings.Contains(text, "{{") {
		entry["default"] = roleDefault
	}
	return entry
}
