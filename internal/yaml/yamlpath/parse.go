package yamlpath

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxSteps is more than any document has levels. It bounds the work on an absurd path.
const maxSteps = 1000

var errTooLong = fmt.Errorf("the path goes past the limit of %d parts", maxSteps)

// Parse reads a path whose keys are divided by separator.
func Parse(text, separator string) (Path, error) {
	if separator == "" || strings.ContainsAny(separator, "[]") {
		return nil, fmt.Errorf("separator %q must not be empty or hold a bracket", separator)
	}
	p := parser{separator: separator}
	if strings.ContainsAny(separator, `"'\`) { // then these divide keys, and cannot also quote them
		p.literal = true
	}
	return p.path(text)
}

type parser struct {
	separator string
	literal   bool // quotes and backslashes outside brackets are part of a key
}

func (p parser) path(text string) (Path, error) {
	var path Path
	for rest := text; rest != ""; {
		step, after, err := p.step(rest)
		if err == nil {
			after, err = p.skipSeparator(after)
		}
		switch {
		case len(path) == maxSteps, errors.Is(err, errTooLong):
			return nil, errTooLong
		case err != nil:
			return nil, fmt.Errorf(`cannot read the path %.200q at %.200q: %w; write an unusual key as ["the key"]`,
				text, rest, err)
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

func (p parser) skipSeparator(text string) (string, error) {
	switch {
	case text == p.separator:
		return "", errors.New("it ends with the separator")
	case !p.endsStep(text):
		return "", fmt.Errorf("expected %q or [ before %.200q", p.separator, text)
	}
	return strings.TrimPrefix(text, p.separator), nil
}

func (p parser) endsStep(rest string) bool {
	return rest == "" || rest[0] == '[' || strings.HasPrefix(rest, p.separator)
}

func (p parser) step(text string) (step Step, rest string, err error) {
	inside, isBracket := strings.CutPrefix(text, "[")
	if !isBracket {
		return p.key(text)
	}
	if step, rest, err = p.bracket(inside); err != nil {
		return step, "", err
	}
	rest, closed := strings.CutPrefix(rest, "]")
	if !closed {
		return step, "", errors.New("[ is not closed")
	}
	return step, rest, nil
}

// key reads a key outside brackets. Quotes count only around the whole of it.
func (p parser) key(text string) (step Step, rest string, err error) {
	if !p.literal && startsQuoted(text) {
		step.Key, rest, err = unquote(text)
		step.Quoted = err == nil && p.endsStep(rest)
	}
	if !step.Quoted {
		if step.Key, rest = p.bareKey(text); step.Key == "" {
			return step, "", errors.New("a key is missing")
		}
	}
	if spelled := text[:len(text)-len(rest)]; spelled != step.Key {
		if strings.HasPrefix(rest, "[") { // a\.[0] may be the key a\ and an index
			spelled = strings.TrimSuffix(spelled, p.separator)
		}
		step.Literal, _ = parser{separator: p.separator, literal: true}.path(spelled) // it may have no other reading
	}
	return step, rest, nil
}

// bareKey reads up to a bracket, or a separator that has no backslash before it.
func (p parser) bareKey(text string) (key, rest string) {
	escaped := `\` + p.separator
	for rest = text; !p.endsStep(rest) && rest[0] != ']'; {
		if !p.literal && strings.HasPrefix(rest, escaped) {
			rest = rest[len(escaped):]
		} else {
			rest = rest[1:]
		}
	}
	return strings.ReplaceAll(text[:len(text)-len(rest)], escaped, p.separator), rest
}

func (p parser) bracket(text string) (Step, string, error) {
	if startsQuoted(text) {
		return quotedBracket(text)
	}
	word := upTo(text, "=]")
	rest, isSelector := strings.CutPrefix(text[len(word):], "=")
	switch index, err := strconv.Atoi(word); {
	case isSelector:
		return p.selector(strings.TrimSpace(word), rest)
	case word == "*":
		return Step{Kind: Every}, rest, nil
	case err == nil:
		return Step{Kind: Index, Index: index}, rest, nil
	}
	return Step{}, "", errors.New(`brackets hold an index, *, a "quoted key", field=value or ^=beginning`)
}

// quotedBracket reads ["key"], ["field"=value] or ["field"^=value].
func quotedBracket(text string) (Step, string, error) {
	key, rest, err := unquote(text)
	if value, found := strings.CutPrefix(rest, "="); found {
		return withValue(Step{Kind: Match, Field: Path{{Key: key, Quoted: true}}}, value)
	}
	if value, found := strings.CutPrefix(rest, "^="); found {
		return withValue(Step{Kind: Prefix, Field: Path{{Key: key}}}, value)
	}
	return Step{Key: key, Quoted: true}, rest, err
}

// selector reads [name=value] or [name^=value], given what stands before the = and what follows it.
func (p parser) selector(name, text string) (Step, string, error) {
	if startsQuoted(name) || strings.Contains(name, "[") {
		return Step{}, "", errors.New("a field name with a bracket or a leading quote must be quoted, straight after [")
	}
	match, rest, err := withValue(Step{Kind: Match}, text)
	if err != nil {
		return match, "", err
	}
	match.Field, err = p.field(name)
	name, isPrefix := strings.CutSuffix(name, "^")
	if err != nil || !isPrefix {
		return match, rest, err
	}
	prefix := Step{Kind: Prefix, Value: match.Value, Quoted: match.Quoted, Literal: Path{match}}
	if name = strings.TrimSpace(name); name != "" {
		prefix.Field, err = p.field(name)
	}
	return prefix, rest, err
}

func (p parser) field(name string) (Path, error) {
	field, err := p.path(name)
	if len(field) == 0 && !errors.Is(err, errTooLong) {
		return nil, errors.New("a field name is missing before =")
	}
	return field, err
}

// withValue completes a selector with the value that text begins with.
func withValue(step Step, text string) (_ Step, rest string, err error) {
	text = strings.TrimLeft(text, " ")
	if step.Quoted = startsQuoted(text); step.Quoted {
		step.Value, rest, err = unquote(text)
		return step, rest, err
	}
	value := upTo(text, "]")
	if value == "" || value[0] == '=' {
		return step, "", errors.New("one = must be followed by a value")
	}
	step.Value = strings.TrimRight(value, " ")
	return step, text[len(value):], nil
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
	if value, _ = strconv.Unquote(quoted); !utf8.ValidString(value) {
		return "", "", errors.New("an escape stands for a byte that is not UTF-8")
	}
	return value, text[len(quoted):], nil
}
