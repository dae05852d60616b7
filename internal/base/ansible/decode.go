package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

type object = map[string]json.RawMessage

// Decode fills the struct that into points to from a JSON object, with the validation and coercion that arguments get.
func (t *Task) Decode(text json.RawMessage, into any) error {
	given := object{}
	if err := json.Unmarshal(text, &given); err != nil {
		return err
	}
	err := t.decodeOptions(reflect.ValueOf(into).Elem(), given, "")
	if wrong, ok := errors.AsType[*keyError](err); ok && wrong.prefix != "" {
		return fmt.Errorf("argument %s %s", strings.TrimSuffix(wrong.prefix, "."), wrong.ofMapping)
	}
	return err
}

// keyError is an unknown or a missing name. [Task.Decode] says it of the mapping, since a key is no variable.
type keyError struct{ prefix, ofArgument, ofMapping string }

func (e *keyError) Error() string { return e.ofArgument }

// Shorthand is a struct of arguments that can also be given as one text.
type Shorthand interface{ ParseShorthand(text string) error }

func hasShorthand(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Shorthand]())
}

// shorthandIn returns the text that is given for such a struct, unless it spells a mapping of the struct's keys.
func shorthandIn(raw json.RawMessage, t reflect.Type) (text string, ok bool) {
	if !hasShorthand(t) || raw[0] != '"' {
		return "", false
	}
	text, _ = toString(raw)
	given, err := toDict(raw)
	isMapping := strings.HasPrefix(text, "{") || err == nil && refuseUnknown(optionsOf(t), given, "") == nil &&
		!slices.ContainsFunc(optionsOf(t), func(o option) bool { return o.required && given[o.name] == nil })
	return strings.TrimSpace(text), !isMapping
}

// decodeOptions fills the struct into from given. prefix is the path to a nested option.
func (t *Task) decodeOptions(into reflect.Value, given object, prefix string) error {
	options := optionsOf(into.Type())
	if err := refuseUnknown(options, given, prefix); err != nil {
		return err
	}
	values, set := object{}, map[string]bool{}
	for _, o := range options {
		spelled := ""
		for _, name := range o.names() {
			raw, ok := given[name]
			if !ok || isNull(raw) && o.field.Type != reflect.TypeFor[json.RawMessage]() {
				continue
			}
			if spelled != "" {
				return fmt.Errorf("%s%s and %s%s are the same argument: give only one", prefix, spelled, prefix, name)
			}
			spelled, values[o.name], set[o.name] = name, raw, isSet(o, raw)
		}
	}
	for _, o := range options {
		raw, ok := values[o.name]
		for _, other := range o.excludes {
			if set[o.name] && set[other] {
				return fmt.Errorf("%s%s and %s%s exclude each other: give only one", prefix, o.name, prefix, other)
			}
		}
		switch {
		case ok:
		case o.required:
			return &keyError{
				prefix, fmt.Sprintf("the required argument %s%s is missing", prefix, o.name), "lacks the key " + o.name,
			}
		case o.fallback != "":
			raw = quote(o.fallback)
		case o.field.Type.Kind() == reflect.Struct && typeName(o.field.Type) == "dict":
			raw = json.RawMessage("{}") // so that nested defaults apply
		default:
			continue
		}
		if err := t.decodeOption(into.FieldByIndex(o.field.Index), o, raw, o.pathUnder(prefix)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) decodeOption(into reflect.Value, o option, raw json.RawMessage, name string) error {
	if o.secret {
		t.maskJSON(raw)
	}
	if err := t.decode(into, raw, name); err != nil {
		return err
	}
	if len(o.choices) == 0 {
		return nil
	}
	chosen := []reflect.Value{reflect.Indirect(into)}
	if into.Kind() == reflect.Slice {
		chosen = nil
		for _, item := range into.Seq2() {
			chosen = append(chosen, item)
		}
	}
	for _, value := range chosen {
		if word := fmt.Sprint(value); !slices.Contains(o.choices, word) {
			return fmt.Errorf("argument %s must be one of %s, not %q; the nearest is %s",
				name, strings.Join(o.choices, ", "), word, nearestName(word, o.choices))
		}
	}
	return nil
}

func refuseUnknown(options []option, given object, prefix string) error {
	var known, public []string
	for _, o := range options {
		known = append(known, o.names()...)
		if !o.internal {
			public = append(public, o.names()...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch {
		case slices.Contains(known, name):
		case len(public) == 0:
			return fmt.Errorf("unknown argument %s%s; there is no valid one", prefix, name)
		default:
			nearest := nearestName(name, public)
			return &keyError{
				prefix, fmt.Sprintf("unknown argument %s%s; the nearest valid one is %[1]s%[3]s", prefix, name, nearest),
				fmt.Sprintf("has the unknown key %s; the nearest valid one is %s", name, nearest),
			}
		}
	}
	return nil
}

func (t *Task) decode(into reflect.Value, raw json.RawMessage, name string) error {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		return t.decode(into.Elem(), raw, name)
	}
	kind := typeName(into.Type())
	var err error
	switch kind {
	case "list":
		var items []json.RawMessage
		item := into.Type().Elem()
		areShorthands := hasShorthand(item) && !strings.HasPrefix(string(raw), `"[`)
		if items, err = toList(raw, typeName(item) == "dict" && !areShorthands); err == nil {
			return t.decodeList(into, items, name)
		}
	case "dict":
		var given object
		if text, ok := shorthandIn(raw, into.Type()); ok {
			err = into.Addr().Interface().(Shorthand).ParseShorthand(text)
		} else if given, err = toDict(raw); err == nil {
			return t.decodeDict(into, given, name)
		}
	case "str", "path":
		var text string
		if text, err = toString(raw); kind == "path" {
			text = ExpandPath(text)
		}
		into.SetString(text)
	case "bool":
		var truth bool
		truth, err = toBool(raw)
		into.SetBool(truth)
	case "int":
		var number int64
		number, err = toInt(raw)
		into.SetInt(number)
	default:
		if unmarshaler, ok := into.Addr().Interface().(json.Unmarshaler); ok {
			err = unmarshaler.UnmarshalJSON(raw)
		} else {
			err = json.Unmarshal(raw, into.Addr().Interface())
		}
	}
	if errors.Is(err, errType) {
		return fmt.Errorf("argument %s must be %s, not %s", name, wanted(kind), describe(raw))
	} else if err != nil {
		return fmt.Errorf("argument %s: %w", name, err)
	}
	return nil
}

func (t *Task) decodeList(into reflect.Value, items []json.RawMessage, name string) error {
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := t.decode(into.Index(i), item, fmt.Sprintf("%s[%d]", name, i)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) decodeDict(into reflect.Value, given object, name string) error {
	if into.Kind() == reflect.Struct {
		return t.decodeOptions(into, given, strings.TrimPrefix(name+".", "."))
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(given)))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := t.decode(value, given[key], name+"."+key); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), value)
	}
	return nil
}

// isSet lets a playbook spell out "update: false" beside an argument that update excludes.
func isSet(o option, raw json.RawMessage) bool {
	if on, err := toBool(raw); err == nil && typeName(o.field.Type) == "bool" {
		return on
	}
	return !isNull(raw)
}

func isNull(raw json.RawMessage) bool { return string(raw) == "null" }

func quote(text string) json.RawMessage {
	raw, _ := json.Marshal(text) // a string always encodes
	return raw
}
