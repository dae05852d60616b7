package yamldoc

import (
	"errors"
	"io"
	"strings"

	"gopkg.in/yaml.v3"
)

// ParseYAML reads a stream of YAML documents.
func ParseYAML(text string) (*File, error) { return yamlReader{}.read(text) }

// yamlReader holds the options of one reading.
type yamlReader struct {
	// twins are the documents that the text is expected to hold. The result shares nodes
	// with them, to save memory, and so is good only for comparing with them.
	twins []*Node
	// guessing is for a value that may well be no YAML at all. What yaml.v3
	// refuses is then not worked around or explained, and [a:] holds a string.
	guessing bool
}

var errRefused = errors.New("yaml.v3 refused the text")

func (r yamlReader) read(text string) (*File, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	hidden := commonMasks(text)
	file, gaps, err := r.decode(text, hidden)
	if errors.Is(err, errRefused) && !r.guessing {
		if rare := rareMasks(text); len(rare) > 0 {
			hidden = hidden.with(rare)
			file, gaps, err = r.decode(text, hidden)
		}
	}
	if err == nil && len(gaps) > 0 {
		hidden = hidden.with(gaps)
		file, _, err = r.decode(text, hidden)
	}
	if errors.Is(err, errRefused) && !r.guessing {
		err = explainRefusal(Source(text), hidden)
	}
	return file, err
}

// decode parses the masked text. It also returns the spaces that yaml.v3 needs in order to read {a:, b:} rightly.
func (r yamlReader) decode(text string, hidden masks) (_ *File, gaps masks, err error) {
	l := locator{file: &File{Source: Source(text)}, src: Source(text), guessing: r.guessing}
	l.at = len(text) - len(strings.TrimPrefix(text, BOM))
	masked := hidden.apply(text)
	l.masked = strings.Count(masked, maskLead) > strings.Count(text, maskLead)
	decoder := yaml.NewDecoder(strings.NewReader(masked))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, errRefused
		}
		if err := l.document(document.Content[0], nth(r.twins, len(l.file.Documents))); err != nil {
			return nil, nil, err
		}
	}
	if len(l.file.Documents) == 0 {
		l.file.Documents = []*Node{blankRoot(len(text))}
	}
	return l.file, l.gaps, nil
}

// convert gives n the kind, style and text of a node of yaml.v3.
func (l *locator) convert(n *Node, parsed *yaml.Node) {
	*n = Node{Text: parsed.Value, Origin: n}
	if parsed.Style&yaml.TaggedStyle != 0 {
		n.Tag = parsed.Tag
	}
	if parsed.Anchor != "" {
		n.Anchor = &Anchor{parsed.Anchor}
	}
	switch parsed.Style &^ yaml.TaggedStyle {
	case yaml.SingleQuotedStyle:
		n.Style = SingleQuoted
	case yaml.DoubleQuotedStyle:
		n.Style = DoubleQuoted
	case yaml.LiteralStyle:
		n.Style = Literal
	case yaml.FoldedStyle:
		n.Style = Folded
	case yaml.FlowStyle:
		n.Style = Flow
	default:
	}
	if l.masked && strings.Contains(n.Text, maskLead) {
		var ok bool
		if n.Text, ok = unmask(n.Text, n.Style); !ok {
			l.lost()
		}
	}
	switch parsed.Kind {
	case yaml.MappingNode:
		n.Kind = Map
	case yaml.SequenceNode:
		n.Kind = List
	case yaml.AliasNode:
		n.Kind = Alias
	default:
		n.Kind = scalarKind(n)
	}
}

func scalarKind(n *Node) Kind {
	switch n.Tag {
	case "":
		if n.Style == Plain {
			return PlainKind(n.Text)
		}
	case "!!null", "!!bool", "!!int", "!!timestamp":
		return PlainKind(n.Text)
	case "!!float":
		if kind := PlainKind(n.Text); kind == Float || kind == Int {
			return Float
		}
	}
	return String
}
