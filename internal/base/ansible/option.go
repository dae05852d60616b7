package ansible

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"keelson/internal/base/nearest"
)

// option is one argument, as its struct tags declare it.
type option struct {
	name, doc, fallback        string
	aliases, choices, excludes []string
	required, secret, internal bool
	field                      reflect.StructField
}

func optionsOf(t reflect.Type) []option {
	var options []option
	for _, field := range reflect.VisibleFields(t) {
		words := tagList(field, "arg")
		if len(words) == 0 { // a struct that is also a result names each field once
			words = tagList(field, "json")
		}
		if len(words) == 0 || words[0] == "-" {
			continue
		}
		options = append(options, option{
			name:     words[0],
			doc:      field.Tag.Get("doc"),
			fallback: field.Tag.Get("default"),
			aliases:  tagList(field, "aliases"),
			choices:  tagList(field, "choices"),
			excludes: tagList(field, "excludes"),
			required: slices.Contains(words[1:], "required"),
			secret:   slices.Contains(words[1:], "secret"),
			internal: slices.Contains(words[1:], "internal"),
			field:    field,
		})
	}
	return options
}

// HasSecret reports whether a struct of arguments declares one that is secret.
func HasSecret(arguments reflect.Type) bool {
	return slices.ContainsFunc(optionsOf(arguments), func(o option) bool { return o.secret })
}

func tagList(field reflect.StructField, key string) []string {
	return strings.FieldsFunc(field.Tag.Get(key), func(r rune) bool { return r == ',' })
}

func (o option) names() []string { return append([]string{o.name}, o.aliases...) }

// pathUnder is the option's name in a message. An outermost struct with no arg tag only groups variables
// for the plugin, and the user has never written its name.
func (o option) pathUnder(prefix string) string {
	if prefix == "" && o.field.Tag.Get("arg") == "" && o.field.Type.Kind() == reflect.Struct {
		return ""
	}
	return prefix + o.name
}

// typeName is Ansible's name for a Go type.
func typeName(t reflect.Type) string {
	t = indirect(t)
	switch {
	case t == reflect.TypeFor[Path]():
		return "path"
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()),
		t.Implements(reflect.TypeFor[json.Marshaler]()):
		return "raw"
	}
	switch t.Kind() {
	case reflect.String:
		return "str"
	case reflect.Bool:
		return "bool"
	case reflect.Int, reflect.Int64:
		return "int"
	case reflect.Float64:
		return "float"
	case reflect.Slice:
		return "list"
	case reflect.Map, reflect.Struct:
		return "dict"
	default:
		return "raw"
	}
}

func indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// nearestName returns the candidate that word was most likely meant to be. There must be one.
func nearestName(word string, candidates []string) string {
	return nearest.Names(word, candidates, 1)[0]
}
