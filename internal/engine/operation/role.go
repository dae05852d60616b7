package operation

import (
	"reflect"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
)

// Role declares a public role. Its variables are those with its prefix that its operations read, and each is described
// on its field: see [ansible.Variable]. "make docs" writes the role's defaults and argument specs from them.
type Role struct {
	Name        string
	EntryPoints []EntryPoint
	Operations  []*Operation
	// ForTasks is a struct of the variables that only the role's tasks or its other defaults read.
	ForTasks any
}

// EntryPoint is a file of tasks that a user may name.
type EntryPoint struct {
	Name, Summary string
	Description   []string
}

// Variables returns the role's own, by name.
func (r Role) Variables() (variables []ansible.Variable) {
	if r.ForTasks != nil {
		variables = ansible.VariablesOf(reflect.TypeOf(r.ForTasks))
	}
	for _, operation := range r.Operations {
		for _, f := range fieldsOf(operation.request) {
			if f.settings != nil {
				variables = append(variables, ansible.VariablesOf(f.settings)...)
			}
		}
	}
	isAnothers := func(v ansible.Variable) bool { return !strings.HasPrefix(v.Name, r.Name+"_") }
	variables = slices.DeleteFunc(variables, isAnothers)
	slices.SortStableFunc(variables, func(a, b ansible.Variable) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(variables, func(a, b ansible.Variable) bool { return a.Name == b.Name })
}

// Defaults returns the data of defaults/main.yml.
func (r Role) Defaults() map[string]any {
	defaults := map[string]any{}
	for _, variable := range r.Variables() {
		if variable.Default != nil {
			defaults[variable.Name] = variable.Default
		}
	}
	return defaults
}

// ArgumentSpecs returns the data of meta/argument_specs.yml.
func (r Role) ArgumentSpecs() map[string]any {
	specs := map[string]any{}
	for _, entry := range r.EntryPoints {
		options := map[string]any{}
		for _, variable := range r.Variables() {
			if len(variable.EntryPoints) == 0 || slices.Contains(variable.EntryPoints, entry.Name) {
				options[variable.Name] = variable.Option
			}
		}
		specs[entry.Name] = map[string]any{
			"short_description": entry.Summary, "description": entry.Description, "options": options,
		}
	}
	return map[string]any{"argument_specs": specs}
}
