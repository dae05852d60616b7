// Package yamlpath parses the paths that address values in a document:
//
//	a.b[0].c          keys and list indexes; a.[0].c and a[-1] work too
//	a["x.y/z"]        any key, in double quotes (with Go's escapes) or single quotes
//	a."x.y/z"         the same key, and so are a.'x.y/z' and a.x\.y/z
//	a[name=etcd].b    the list item whose field has that value
//	a[name^=etcd]     the list item whose field begins with that text
//	a[^=--v=]         the list item that itself begins with that text
//	a[*].b            every item of a list, or every value of a map
//
// The empty path is the whole document.
package yamlpath

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind says how a step picks a child.
type Kind int

// The kinds of step.
const (
	Key    Kind = iota
	Index       // [0]
	Match       // [name=etcd]
	Prefix      // [name^=etcd]
	Every       // [*]
)

// Step goes from a map or list to one of its children, or to all of them.
type Step struct {
	Kind   Kind
	Key    string // for Key
	Index  int    // for Index; negative counts from the end
	Field  Path   // for Match and Prefix: the keys that lead from the item to the field
	Value  string // for Match and Prefix
	Quoted bool   // Key or Value was in quotes, so it is a string and nothing else

	// Literal is the other reading of this step's text, in which its quotes, backslashes or ^ are
	// part of a key. That reading wins in a document that has such a key.
	Literal Path
}

// Path leads from the top of a document to a value.
type Path []Step

// HasEvery reports whether the path has a [*], and so may lead to any number of values.
func (p Path) HasEvery() bool {
	return slices.ContainsFunc(p, func(step Step) bool { return step.Kind == Every })
}

// PicksByText reports whether the path ends in [^=TEXT], and so at a scalar.
func (p Path) PicksByText() bool {
	return len(p) > 0 && p[len(p)-1].Kind == Prefix && p[len(p)-1].Field == nil
}

// Replace returns a copy of the path with other steps in place of the one at depth.
func (p Path) Replace(depth int, steps ...Step) Path {
	return slices.Concat(p[:depth], steps, p[depth+1:])
}

// String spells the path with dots, for messages.
func (p Path) String() string {
	var b strings.Builder
	for i, step := range p {
		switch {
		case step.Kind == Index:
			fmt.Fprintf(&b, "[%d]", step.Index)
		case step.Kind == Every:
			b.WriteString("[*]")
		case step.Kind != Key:
			b.WriteString(step.selector())
		case step.Quoted || needsQuotes(step.Key):
			fmt.Fprintf(&b, "[%q]", step.Key)
		case i > 0:
			b.WriteString("." + step.Key)
		default:
			b.WriteString(step.Key)
		}
	}
	return b.String()
}

func needsQuotes(key string) bool {
	return key == "" || strings.ContainsAny(key, ".[]") || startsQuoted(key) || strings.HasSuffix(key, `\`)
}

func needsQuotesAsField(part Step) bool {
	return needsQuotes(part.Key) || strings.ContainsAny(part.Key, "=^") || part.Key != strings.TrimSpace(part.Key)
}

func (s Step) selector() string {
	keys := make([]string, len(s.Field))
	for i, part := range s.Field {
		if keys[i] = part.Key; needsQuotesAsField(part) {
			keys[i] = strconv.Quote(part.Key)
		}
	}
	operator, value := "=", s.Value
	if s.Kind == Prefix {
		operator = "^="
	}
	if s.Quoted {
		value = strconv.Quote(value)
	}
	return "[" + strings.Join(keys, ".") + operator + value + "]"
}
