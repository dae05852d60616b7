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

	expansion int // about how many bytes its aliases add when it is loaded
}

// Filled returns the places of the documents that are not empty, or else of the first.
func (f *File) Filled() (places []int) {
	for i, root := range f.Documents {
		if !root.IsBlank() {
			places = append(places, i)
		}
	}
	if places == nil {
		return []int{0}
	}
	return places
}

// CheckExpansion refuses a file whose aliases make it costly to copy with [Node.Detached].
func (f *File) CheckExpansion() error {
	const allowance, factor = 1 << 20, 10
	if f.expansion > allowance+factor*len(f.Source) {
		return fmt.Errorf("its aliases expand past the limit of %d MiB plus %d times its size; use fewer",
			allowance>>20, factor)
	}
	return nil
}

// Parse reads text as JSON if it is a JSON object or array, and otherwise as YAML.
func Parse(text string) (*File, error) {
	if isJSON(text) {
		return ParseJSON(text)
	}
	return ParseYAML(text)
}

func isJSON(text string) bool {
	body := strings.TrimLeft(strings.TrimPrefix(text, BOM), " \t\r\n")
	return (strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")) && json.Valid([]byte(body))
}

// ReadsAs parses text in the format of f, and reports whether its documents are [Identical] to the intended ones.
func (f *File) ReadsAs(text string, intended []*Node) (same bool, err error) {
	parse := yamlReader{twins: intended}.read
	if f.JSON {
		parse = ParseJSON
	}
	file, err := parse(text)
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
