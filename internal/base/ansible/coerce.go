package ansible

import (
	"encoding/json"
	"errors"
	"os"
	"os/user"
	"strconv"
	"strings"

	"keelson/internal/base/lazy"
)

// The conversions here are those of Ansible's own argument validation, except that
// a list or a mapping is never turned into its Python text.

var errType = errors.New("wrong type")

func wanted(kind string) string {
	return map[string]string{
		"str": "a string", "path": "a path", "int": "a whole number", "list": "a list",
		"dict": "a mapping", "bool": "a boolean such as true, false, yes or no",
	}[kind]
}

// describe never abridges a value, since masking would miss half a secret.
func describe(raw json.RawMessage) string {
	switch {
	case raw[0] == '{':
		return "a mapping"
	case raw[0] == '[':
		return "a list"
	case len(raw) > 60 || strings.Contains(string(raw), `\`):
		return "the text given"
	}
	return string(raw)
}

func toString(raw json.RawMessage) (text string, err error) {
	switch raw[0] {
	case '"':
		err = json.Unmarshal(raw, &text)
		return text, err
	case 't':
		return "True", nil
	case 'f':
		return "False", nil
	case '{', '[', 'n':
		return "", errType
	}
	if word, ok := map[string]string{Infinity: "inf", NegativeInfinity: "-inf", NotANumber: "nan"}[string(raw)]; ok {
		return word, nil
	}
	return string(raw), nil
}

func toBool(raw json.RawMessage) (bool, error) {
	text, _ := toString(raw)
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "y", "yes", "on", "1", "1.0", "true", "t":
		return true, nil
	case "n", "no", "off", "0", "0.0", "false", "f":
		return false, nil
	}
	return false, errType
}

func toInt(raw json.RawMessage) (int64, error) {
	text, _ := toString(raw)
	number, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), ".0"), 10, 64)
	if err != nil {
		return 0, errType
	}
	return number, nil
}

func toList(raw json.RawMessage, ofMappings bool) (items []json.RawMessage, err error) {
	if raw[0] == '[' {
		err = json.Unmarshal(raw, &items)
		return items, err
	}
	text, err := toString(raw)
	if err != nil || text == "" {
		return nil, err
	}
	if ofMappings { // commas cannot separate these, so the text is JSON
		if json.Unmarshal([]byte(text), &items) != nil {
			return nil, errType
		}
		return items, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, quote(item))
	}
	return items, nil
}

func toDict(raw json.RawMessage) (object, error) {
	given := object{}
	if raw[0] == '{' {
		return given, json.Unmarshal(raw, &given)
	}
	text, err := toString(raw)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(text, "{") {
		if json.Unmarshal([]byte(text), &given) != nil {
			return nil, errType
		}
		return given, nil
	}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errType
		}
		given[key] = quote(value)
	}
	return given, nil
}

var variablePattern = lazy.Regexp(`\$(\w+|\{[^}]*\})`)

// ExpandPath expands "~" and environment variables, as in a [Path].
// It leaves an unknown user or variable as it was typed, as Python does.
func ExpandPath(path string) string {
	path = variablePattern().ReplaceAllStringFunc(path, func(reference string) string {
		if value, ok := os.LookupEnv(strings.Trim(reference, "${}")); ok {
			return value
		}
		return reference
	})
	first, _, _ := strings.Cut(path, "/")
	if first == "~" {
		if home, err := os.UserHomeDir(); err == nil {
			return home + path[1:]
		}
	} else if name, ok := strings.CutPrefix(first, "~"); ok {
		if account, err := user.Lookup(name); err == nil {
			return account.HomeDir + path[len(first):]
		}
	}
	return path
}
