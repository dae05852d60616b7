package ansible

import (
	"reflect"
	"strings"

	"keelson/internal/base/lazy"
)

// markup matches Ansible's documentation macros, such as C(text).
var markup = lazy.Regexp(`\b(?:RV|[BCEIMOV])\(([^)]*)\)`)

// Documentation returns the data of the module's DOCUMENTATION block.
func (m *Module) Documentation() map[string]any {
	support := func(description string) map[string]string {
		return map[string]string{"description": description, "support": "full"}
	}
	page := map[string]any{
		"module":            m.Name,
		"author":            "The keelson.kube maintainers (!UNKNOWN)", // Ansible's mark for "no GitHub account"
		"short_description": m.Summary,
		"description":       m.Description,
		"options":           documentOptions(m.args),
		"attributes": map[string]any{
			"check_mode": support("Predicts its changes without making them."),
			"diff_mode":  support("Shows what changes."),
			"platform": map[string]string{
				"description": "Runs on Linux, on amd64 and arm64.", "support": "N/A", "platforms": "posix",
			},
		},
	}
	if len(m.Notes) > 0 {
		page["notes"] = m.Notes
	}
	return page
}

func documentOptions(t reflect.Type) map[string]any {
	entries := map[string]any{}
	for _, o := range optionsOf(t) {
		if o.internal {
			continue
		}
		description := []string{o.doc}
		for _, other := range o.excludes {
			description = append(description, "Excludes C("+other+").")
		}
		entry, nested := documentType(o.field.Type)
		entry["description"] = description
		if nested != nil {
			entry["suboptions"] = documentOptions(nested)
		}
		if o.required {
			entry["required"] = true
		}
		if len(o.aliases) > 0 {
			entry["aliases"] = o.aliases
		}
		if len(o.choices) > 0 {
			entry["choices"] = o.choices
		}
		if value := reflect.New(o.field.Type).Elem(); o.fallback != "" {
			entry["default"] = o.fallback
			// Show 5 and not "5"; but a path's "~" is the host's to expand.
			kind := entry["type"]
			if kind != "path" && kind != "raw" && new(Task).decode(value, quote(o.fallback), o.name) == nil {
				entry["default"] = value.Interface()
			}
		}
		entries[o.name] = entry
	}
	return entries
}

// Returns returns the data of the module's RETURN block.
func (m *Module) Returns() map[string]any { return documentResults(indirect(m.result)) }

func documentResults(t reflect.Type) map[string]any {
	entries := map[string]any{}
	for _, field := range reflect.VisibleFields(t) {
		if field.Tag.Get("doc") == "" {
			continue
		}
		entry, nested := documentType(field.Type)
		entry["description"], entry["returned"] = field.Tag.Get("doc"), "success"
		if when := field.Tag.Get("returned"); when != "" {
			entry["returned"] = when
		}
		if nested != nil {
			if contains := documentResults(nested); len(contains) > 0 {
				entry["contains"] = contains
			}
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		entries[name] = entry
	}
	return entries
}

// documentType also returns the struct that t is, or is a list of.
func documentType(t reflect.Type) (entry map[string]any, nested reflect.Type) {
	t = indirect(t)
	entry = map[string]any{"type": typeName(t)}
	if entry["type"] == "list" {
		t = indirect(t.Elem())
		if entry["elements"] = typeName(t); hasShorthand(t) {
			entry["elements"] = "raw"
		}
	}
	if t.Kind() == reflect.Struct && typeName(t) == "dict" {
		nested = t
	}
	return entry, nested
}
