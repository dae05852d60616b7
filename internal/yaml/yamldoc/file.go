package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on what is read.
const (
	MaxSize = 32 << 20
	// MaxDepth is well below the depth at which a result overflows Python's stack.
	MaxDepth = 200
	// MaxExpansion bounds the bytes that aliases add when a file is loaded.
	MaxExpansion = 64 << 20
	// MaxJSON bounds the text that [Node.AppendJSON] completes.
	MaxJSON = 128 << 20
)

// ErrTooLarge refuses a text of more than MaxSize.
var ErrTooLarge = fmt.Errorf("the text is larger than the limit of %d MiB; split it", MaxSize>>20)

// File is a parsed text.
type File struct {
	Source Source
	// Documents has at least one root. A file of only comments has a blank one.
	Documents []*Node
	// BlockScalars lists the | and > scalars in the order of the text.
	BlockScalars []*Node
	JSON         bool
	HasAliases   bool
}

// SyntaxError says where a text could not be read. It quotes none of the
// text, which may be secret.
type SyntaxError struct {
	Line, Column int
	Problem      string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

func (s Source) errorAt(offset int, problem string) error {
	line, column := s.Position(offset)
	return &SyntaxError{line, column, problem}
}

var tooDeep = fmt.Sprintf("values are nested past the limit of %d levels", MaxDepth)

// Parse reads text as JSON if it is a JSON object or array, and otherwise as YAML.
func Parse(text string) (*File, error) {
	body := strings.TrimLeft(strings.TrimPrefix(text, BOM), " \t\r\n")
	if (strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")) && json.Valid([]byte(body)) {
		return ParseJSON(text)
	}
	return ParseYAML(text)
}

// ReadsAs parses text, and reports whether its documents are [Identical] to the intended ones.
func ReadsAs(text string, isJSON bool, intended []*Node) (same bool, err error) {
	var file *File
	if isJSON {
		file, err = ParseJSON(text)
	} else {
		file, err = parseYAML(text, intended)
	}
	return err == nil && slices.EqualFunc(file.Documents, intended, Identical), err
}

func checkText(text string) error {
	switch head := text[:min(len(text), 2)]; {
	case len(text) > MaxSize:
		return ErrTooLarge
	case head == "\xff\xfe", head == "\xfe\xff", strings.Contains(head, "\x00"):
		return errors.New("the text is UTF-16 or UTF-32; convert it to UTF-8, for example with iconv")
	case utf8.ValidString(text):
		return nil
	}
	offset := 0
	for {
		r, size := utf8.DecodeRuneInString(text[offset:])
		if r == utf8.RuneError && size == 1 {
			return Source(text).errorAt(offset, "this byte is not UTF-8; convert the file, for example with iconv")
		}
		offset += size
	}
}

func blankRoot(offset int) *Node {
	at := int32(offset)
	root := &Node{Span: Span{NoSlot, at, at, at}}
	root.Origin = root
	return root
}
