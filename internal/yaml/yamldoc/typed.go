package yamldoc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
)

// marker matches a first line such as "#cloud-config", which is a comment only to YAML.
var marker = lazy.Regexp(`^#[^\s#]`)

// Guess reads text as YAML, unless that would fail or lose characters. Then
// the text is a string: "a #b", "!pw", "0123" and "1.10" all are.
func Guess(text string) *Node {
	if value, err := guess(text); err == nil {
		return value
	}
	return NewString(text)
}

// guess is [Guess], but fails for YAML that is too costly to expand.
func guess(text string) (*Node, error) {
	parse := yamlReader{guessing: true}.read
	if isJSON(text) {
		parse = ParseJSON
	}
	file, err := parse(text)
	if err != nil || len(file.Documents) > 1 || !readsWithoutLoss(text, file.Documents[0]) {
		return NewString(text), nil //nolint:nilerr // what is no YAML is a string
	}
	if err := file.CheckExpansion(); err != nil {
		return nil, err
	}
	return file.Documents[0].Detached(), nil
}

// readsWithoutLoss reports whether root, which was parsed from text, says all that the text does.
func readsWithoutLoss(text string, root *Node) bool {
	whole := root.Body == 0 && int(root.End) == len(text)
	var lossless bool
	switch {
	case root.IsCollection():
		// Comments are expected in a document of several lines.
		trimmed := strings.TrimSpace(text)
		if strings.Contains(trimmed, "\n") {
			lossless = !marker().MatchString(text)
		} else { // "fd00::", "{name}", "-" and "user: &pw" parse only by implying a value
			implied := func(n *Node) bool { return n.Body == n.End }
			lossless = int(root.End-root.Body) == len(trimmed) && !slices.ContainsFunc(root.Items, implied)
		}
		lossless = lossless && hasSimpleKeys(root)
	case root.Tag == "!vault": // as ansible-vault prints it
		lossless = strings.HasPrefix(root.Text, "$ANSIBLE_VAULT;")
	case root.Kind == Int, root.Kind == Float:
		lossless = root.Canonical() == text
	case root.Style == SingleQuoted, root.Style == DoubleQuoted:
		lossless = whole
	default:
		lossless = whole && text != "" && root.Text == text
	}
	return lossless
}

// hasSimpleKeys is false for "{{ x }}" and "? ", which parse, but not as they were meant.
func hasSimpleKeys(n *Node) bool {
	for i, item := range n.Items {
		isKey := n.Kind == Map && i%2 == 0
		if isKey && (item.Resolved().IsCollection() || item.IsBlank()) || !hasSimpleKeys(item) {
			return false
		}
	}
	return true
}

// Typed returns the value that a user means by given and the name of a type.
// With no type, a string is guessed at and anything else is taken as it is.
// Its errors do not repeat the value, which may be secret.
func Typed(given *Node, typeName string) (*Node, error) {
	switch {
	case strings.Contains(typeName, "str"):
		return asString(given), nil
	case given.Kind == Null:
		return given, nil
	case given.Kind != String:
		return given, checkKind(given, typeName)
	case typeName == "":
		return guess(given.Text)
	case strings.Contains(typeName, "bool"):
		return asBool(given.Text)
	}
	parse := Parse
	if typeName == "json" {
		parse = ParseJSON
	}
	file, err := parse(given.Text)
	if err != nil {
		return nil, err
	}
	if err := file.CheckExpansion(); err != nil {
		return nil, err
	}
	root := file.Documents[0]
	if len(file.Documents) > 1 || !hasSimpleKeys(root) {
		return nil, errors.New("it must be one document, whose keys are scalars")
	}
	return root.Detached(), checkKind(root, typeName)
}

// IsTypeName reports whether [Typed] knows the name. It takes any other as "yaml".
func IsTypeName(name string) bool {
	return name == "" || name == "yaml" || name == "json" || typeKinds[name] != nil ||
		strings.Contains(name, "str") || strings.Contains(name, "bool")
}

func checkKind(n *Node, typeName string) error {
	if want, known := typeKinds[typeName]; known && !slices.Contains(want, n.Kind) {
		return fmt.Errorf("it reads as %s, not as %s", n.Kind, want[0])
	}
	return nil
}

var typeKinds = map[string][]Kind{
	"int": {Int}, "integer": {Int}, "float": {Float, Int}, "number": {Float, Int},
	"list": {List}, "dict": {Map}, "map": {Map},
}

func asString(given *Node) *Node {
	switch {
	case given.Kind == Bool && given.Canonical() == "true": // as Python prints them
		return NewString("True")
	case given.Kind == Bool:
		return NewString("False")
	case given.Kind == Int, given.Kind == Float:
		return NewString(given.Text)
	}
	return given
}

func asBool(text string) (*Node, error) {
	switch {
	case text == "y", text == "Y":
		text = "true"
	case text == "n", text == "N":
		text = "false"
	case PlainKind(text) != Bool:
		return nil, errors.New("it is not a boolean; write true, false, yes, no, on or off")
	}
	spelled := Node{Kind: Bool, Text: text}
	return &Node{Kind: Bool, Text: spelled.Canonical()}, nil
}
