package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ParseJSON reads strict JSON. yaml.v3 cannot do it: it refuses surrogate
// pairs, long keys and some tabs. A blank text has a blank document.
func ParseJSON(text string) (*File, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	body := strings.TrimPrefix(text, BOM)
	r := jsonReader{src: Source(text), at: len(text) - len(body)}
	file := &File{Source: r.src, JSON: true, Documents: []*Node{blankRoot(len(text))}}
	if strings.Trim(body, " \t\r\n") == "" {
		return file, nil
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(body), new(json.RawMessage)); errors.As(err, &syntax) {
		return nil, r.src.errorAt(r.at+int(syntax.Offset)-1, "not valid JSON: "+syntax.Error())
	}
	root, err := r.value(NoSlot, 0)
	if err != nil {
		return nil, err
	}
	file.Documents[0] = root
	return file, nil
}

// jsonReader walks text that is known to be valid.
type jsonReader struct {
	src Source
	at  int
}

func (r *jsonReader) value(slot, depth int) (*Node, error) {
	r.at = r.src.SkipBlanks(r.at)
	if depth > MaxDepth {
		return nil, r.src.errorAt(r.at, tooDeep)
	}
	n := &Node{Span: Span{Slot: int32(slot), Start: int32(r.at), Body: int32(r.at)}}
	n.Origin = n
	var err error
	switch r.src[r.at] {
	case '{':
		n.Kind, n.Style = Map, Flow
		err = r.items(n, depth)
	case '[':
		n.Kind, n.Style = List, Flow
		err = r.items(n, depth)
	case '"':
		n.Kind, n.Style = String, DoubleQuoted
		r.at = r.src.quoteEnd(r.at)
		if n.Text = string(r.src[n.Start+1 : r.at-1]); strings.Contains(n.Text, `\`) {
			err = json.Unmarshal([]byte(r.src[n.Start:r.at]), &n.Text)
		}
	default:
		r.word(n)
	}
	n.End = int32(r.at)
	return n, err
}

func (r *jsonReader) word(n *Node) {
	for !r.src.BlankAt(r.at) && strings.IndexByte(",]}", r.src[r.at]) < 0 {
		r.at++
	}
	n.Text = string(r.src[n.Start:r.at])
	if n.Kind = PlainKind(n.Text); n.Kind == String {
		n.Kind, n.Text = Float, portableFloat(n.Text)
	}
}

func (r *jsonReader) items(n *Node, depth int) error {
	for r.at++; ; {
		slot := NoSlot
		r.at = r.src.SkipBlanks(r.at)
		switch r.src[r.at] {
		case '}', ']':
			r.at++
			return nil
		case ',':
			r.at++
		case ':':
			r.at++
			slot = r.at
		}
		item, err := r.value(slot, depth+1)
		if err != nil {
			return err
		}
		n.Items = append(n.Items, item)
	}
}

// AppendJSON appends the data of n. Dates, infinities and tagged scalars become strings.
// It gives up once out is longer than [MaxJSON], since aliases multiply what an edit adds to their anchor.
func (n *Node) AppendJSON(out []byte) []byte {
	switch n = n.Resolved(); {
	case len(out) > MaxJSON:
		return out
	case n.Kind == Map:
		out = append(out, '{')
		for i, pairs := 0, n.Pairs(); i < len(pairs); i += 2 {
			if i > 0 {
				out = append(out, ',')
			}
			out = pairs[i+1].AppendJSON(append(AppendQuoted(out, pairs[i].Name()), ':'))
		}
		return append(out, '}')
	case n.Kind == List:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.AppendJSON(out)
		}
		return append(out, ']')
	case n.Kind == Null, n.Kind == Bool, n.Kind == Int, n.Kind == Float && n.isFinite():
		return append(out, n.Canonical()...)
	}
	return AppendQuoted(out, n.Text)
}

func (n *Node) isFinite() bool { return !strings.Contains(n.Canonical(), "n") }

// ForJSON returns the new value n with only the types and spellings that JSON has.
func (n *Node) ForJSON() *Node {
	switch {
	case n.IsCollection():
		converted := &Node{Kind: n.Kind}
		for i, item := range n.Items {
			if n.Kind == Map && i%2 == 0 {
				item = NewString(item.Name())
			}
			converted.Items = append(converted.Items, item.ForJSON())
		}
		return converted
	case n.Kind == String, n.Kind == Timestamp, n.Kind == Float && !n.isFinite():
		return NewString(n.Text)
	case json.Valid([]byte(n.Text)):
		return &Node{Kind: n.Kind, Text: n.Text}
	}
	return &Node{Kind: n.Kind, Text: n.Canonical()}
}

// AppendQuoted appends text in double quotes, with escapes that JSON and YAML share.
func AppendQuoted(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"', r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case NeedsEscape(r):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, string(r)...)
		}
	}
	return append(out, '"')
}

// NeedsEscape reports whether YAML can hold r only in double quotes.
func NeedsEscape(r rune) bool {
	return r < ' ' && r != '\n' && r != '\t' || 0x7f <= r && r <= 0x9f ||
		r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff
}
