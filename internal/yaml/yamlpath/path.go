// Package yamlpath parses the paths that address a value in a document:
//
//	a.b[0].c          keys and list indexes; a.[0].c and a[-1] work too
//	a["x.y/z"]        any key, in double quotes (with Go's escapes) or single quotes
//	a[name=etcd].b    the list item whose field has that value
//
// The empty path is the whole document.
package yamlpath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Kind says how a step picks a child.
type Kind int

// The kinds of step.
const (
	Key Kind = iota
	Index
	Match
)

// Step goes from a map or list to one of its children.
type Step struct {
	Kind   Kind
	Key    string // for Key
	Index  int    // for Index; negative counts from the end
	Field  Path   // for Match: keys that lead from the item to the field
	Value  string // for Match
	Quoted bool   // for Match: Value was in quotes, so it is a string
}

// Path leads from the top of a document to a value.
type Path []Step

// Parse reads a path whose keys are divided by separator.
func Parse(text, separator string) (Path, error) {
	if separator == "" || strings.ContainsAny(separator, "[]") {
		return nil, fmt.Errorf("separator %q must not be empty or hold a bracket", separator)
	}
	var path Path
	for rest := text; rest != ""; {
		step, after, err := parseStep(rest, separator)
		if err == nil {
			after, err = skipSeparator(after, separator)
		}
		if err != nil {
			return nil, fmt.Errorf(`cannot read the path %q at %q: %w; write an unusual key as ["the key"]`, text, rest, err)
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

func skipSeparator(text, separator string) (string, error) {
	rest, found := strings.CutPrefix(text, separator)
	switch {
	case found && rest == "":
		return "", errors.New("it ends with the separator")
	case !found && rest != "" && rest[0] != '[':
		return "", fmt.Errorf("expected %q or [ before %q", separator, rest)
	}
	return rest, nil
}

func parseStep(text, separator string) (step Step, rest string, err error) {
	if inside, ok := strings.CutPrefix(text, "["); ok {
		step, rest, err = parseBracket(inside, separator)
		if err != nil {
			return step, "", err
		}
		if rest, ok = strings.CutPrefix(rest, "]"); !ok {
			return step, "", errors.New("[ is not closed")
		}
		return step, rest, nil
	}
	key, _, _ := strings.Cut(upTo(text, "[]"), separator)
	if key == "" {
		return step, "", errors.New("a key is missing")
	}
	return Step{Key: key}, text[len(key):], nil
}

func parseBracket(text, separator string) (Step, string, error) {
	if startsQuoted(text) {
		key, rest, err := unquote(text)
		if err != nil || !strings.HasPrefix(rest, "=") {
			return Step{Key: key}, rest, err
		}
		return parseMatch(Path{{Key: key}}, rest[1:])
	}
	word := upTo(text, "=]")
	rest, isMatch := strings.CutPrefix(text[len(word):], "=")
	if !isMatch {
		index, err := strconv.Atoi(word)
		if err != nil {
			return Step{}, "", errors.New(`brackets hold an index, a "quoted key" or field=value`)
		}
		return Step{Kind: Index, Index: index}, rest, nil
	}
	if word = strings.TrimSpace(word); startsQuoted(word) || strings.Contains(word, "[") {
		return Step{}, "", errors.New("a field name with a bracket or a leading quote must be quoted, straight after [")
	}
	var field Path
	for key := range strings.SplitSeq(word, separator) {
		if key == "" {
			return Step{}, "", errors.New("a field name is missing before =")
		}
		field = append(field, Step{Key: key})
	}
	return parseMatch(field, rest)
}

func parseMatch(field Path, text string) (Step, string, error) {
	text = strings.TrimLeft(text, " ")
	if startsQuoted(text) {
		value, rest, err := unquote(text)
		return Step{Kind: Match, Field: field, Value: value, Quoted: true}, rest, err
	}
	value := upTo(text, "]")
	if value == "" || value[0] == '=' {
		return Step{}, "", errors.New("one = must be followed by a value")
	}
	return Step{Kind: Match, Field: field, Value: strings.TrimRight(value, " ")}, text[len(value):], nil
}

func upTo(text, stops string) string {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return text[:i]
	}
	return text
}

func startsQuoted(text string) bool {
	return text != "" && (text[0] == '"' || text[0] == '\'')
}

func unquote(text string) (value, rest string, err error) {
	if text[0] == '\'' {
		value, rest, closed := strings.Cut(text[1:], "'")
		if !closed {
			return "", "", errors.New("the quote is not closed")
		}
		return value, rest, nil
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", errors.New("the quote is not closed, or holds an unknown escape")
	}
	value, err = strconv.Unquote(quoted)
	return value, text[len(quoted):], err
}

// String spells the path with dots, for messages.
func (p Path) String() string {
	var b strings.Builder
	for i, step := range p {
		switch {
		case step.Kind == Index:
			fmt.Fprintf(&b, "[%d]", step.Index)
		case step.Kind == Match:
			b.WriteString(step.matchString())
		case step.Key == "" || strings.ContainsAny(step.Key, ".[]"):
			fmt.Fprintf(&b, "[%q]", step.Key)
		case i > 0:
			b.WriteString("." + step.Key)
		default:
			b.WriteString(step.Key)
		}
	}
	return b.String()
}

func (s Step) matchString() string {
	field, value := s.Field.String(), s.Value
	if len(s.Field) == 1 {
		key := s.Field[0].Key
		if key == "" || key != strings.TrimSpace(key) || strings.ContainsAny(key, `.[]="'`) {
			field = strconv.Quote(key)
		}
	}
	if s.Quoted {
		value = strconv.Quote(value)
	}
	return "[" + field + "=" + value + "]"
}
