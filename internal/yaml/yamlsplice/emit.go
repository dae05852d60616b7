package yamlsplice

import (
	"bytes"
	"strings"
	"unicode"

	"keelson/internal/yaml/yamldoc"
)

// look is what new text takes from the text that it replaces or stands beside.
type look struct {
	gap        string // after the indicator
	style      yamldoc.Style
	textColumn int // of a block scalar's lines, if known
}

// maxSimpleKey is YAML's limit on a key that has no "?" before it.
const maxSimpleKey = 1024

// blockEntry writes a new entry from the current column, which is at.indent.
func (s *splicer) blockEntry(e, beside entry, at place) {
	like := look{gap: " "}
	if e.key == nil {
		s.write("-")
		like.style = chosenStyle(beside.value)
		if like.gap = s.dashGap; beside.value != nil {
			like.gap = s.gapAfter(int(beside.value.Slot), s.dashGap)
		}
	} else {
		if s.key(e.key, beside.key, at) {
			s.breakLine(at.indent)
		}
		s.write(":")
	}
	s.afterIndicator(e.value, like, at)
}

// chosenStyle returns the style of a sibling, if its author was free to choose it.
func chosenStyle(sibling *yamldoc.Node) yamldoc.Style {
	switch {
	case sibling == nil, sibling.IsBlockScalar():
	case sibling.Kind == yamldoc.String && canBePlain(sibling.Text, place{}), len(sibling.Items) > 0:
		return sibling.Style
	}
	return yamldoc.Plain
}

// key writes a new key, and reports whether it is so long that it needed a "?".
func (s *splicer) key(key, beside *yamldoc.Node, at place) (explicit bool) {
	text := properties(key) + s.scalar(key, chosenStyle(beside), at)
	if explicit = len(text) >= maxSimpleKey && !s.file.JSON; explicit {
		s.write("? ")
	}
	s.write(text)
	return explicit
}

func isBlockCollection(n *yamldoc.Node, like look) bool {
	return len(n.Items) > 0 && like.style != yamldoc.Flow
}

// afterIndicator writes a value straight after "-", ":" or "---".
func (s *splicer) afterIndicator(n *yamldoc.Node, like look, at place) {
	if !isBlockCollection(n, like) {
		s.write(like.gap)
		s.bare(n, like, 0, at)
		return
	}
	column := at.indent + s.mapIndent
	switch {
	case at.indent < 0:
		column = 0
	case at.inList:
		column = at.indent + 1 + len(like.gap)
	case n.Kind == yamldoc.List:
		column = at.indent + s.listIndent
	}
	if props := properties(n); props != "" {
		s.write(" " + strings.TrimSpace(props))
		s.breakLine(column)
	} else if at.inList {
		s.spaces(len(like.gap))
	} else {
		s.breakLine(column)
	}
	s.blockCollection(n, column)
}

// bare writes a value from the current column.
func (s *splicer) bare(n *yamldoc.Node, like look, column int, at place) {
	switch {
	case isBlockCollection(n, like):
		if props := properties(n); props != "" {
			s.write(strings.TrimSpace(props))
			s.breakLine(column)
		}
		s.blockCollection(n, column)
	case n.IsCollection():
		s.flowValue(n, yamldoc.Plain, place{inFlow: true})
	default:
		s.write(properties(n))
		if !s.blockScalar(n, like, at) {
			s.write(s.scalar(n, like.style, at))
		}
	}
}

func (s *splicer) blockCollection(n *yamldoc.Node, column int) {
	for i, e := range entriesOf(n) {
		if i > 0 {
			s.breakLine(column)
		}
		s.blockEntry(e, entry{}, place{indent: column, inList: n.Kind == yamldoc.List})
	}
}

func (s *splicer) flowEntry(e, beside entry, at place) {
	style := chosenStyle(beside.value)
	if e.key != nil {
		s.key(e.key, beside.key, at)
		s.write(s.colon)
	}
	if beside.value != nil && len(beside.value.Items) > 0 && e.key == nil && !s.endsLine(int(beside.value.Body)+1) {
		at.multiline = false // like its sibling, it takes one line
	}
	s.flowValue(e.value, style, at)
}

func (s *splicer) flowValue(n *yamldoc.Node, style yamldoc.Style, at place) {
	s.write(properties(n))
	if !n.IsCollection() {
		s.write(s.scalar(n, style, at))
		return
	}
	brackets, padding := "[]", ""
	if n.Kind == yamldoc.Map {
		brackets, padding = "{}", s.bracePadding
	}
	opening, between, closing := padding, s.commaGap, padding
	if len(n.Items) == 0 {
		opening, closing = "", ""
	} else if at.multiline && s.jsonIndent != "" {
		closing = s.newline + s.currentIndentation()
		opening = closing + s.jsonIndent
		between = opening
	}
	s.write(brackets[:1] + opening)
	for i, e := range entriesOf(n) {
		if i > 0 {
			s.write("," + between)
		}
		s.flowEntry(e, entry{}, at)
	}
	s.write(closing + brackets[1:])
}

func (s *splicer) currentIndentation() string {
	line := s.out[bytes.LastIndexAny(s.out, "\r\n")+1:]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// properties returns the anchor and tag of n, each followed by a space.
func properties(n *yamldoc.Node) (text string) {
	if n.Anchor != nil {
		text = "&" + n.Anchor.Name + " "
	}
	switch {
	case strings.HasPrefix(n.Tag, "!"):
		text += n.Tag + " "
	case n.Tag != "":
		text += "!<" + n.Tag + "> "
	}
	return text
}

// scalar spells n on one line, in the given quotes if they can hold it.
func (s *splicer) scalar(n *yamldoc.Node, style yamldoc.Style, at place) string {
	if n.KeepsStyle {
		style = n.Style
	}
	quoted := style == yamldoc.SingleQuoted || style == yamldoc.DoubleQuoted
	switch {
	case n.Kind == yamldoc.Null && n.Text == "":
		return "null"
	case n.Kind != yamldoc.String && (!n.KeepsStyle || !quoted): // !!int "1" may keep its quotes
		return n.Text
	case s.file.JSON:
		style = yamldoc.DoubleQuoted
	case quoted:
	case canBePlain(n.Text, at), n.KeepsStyle && n.Tag != "" && isPlainScalar(n.Text, at): // a tag settles the type
		return n.Text
	default:
		style = s.quotes
	}
	if style == yamldoc.SingleQuoted && !strings.Contains(n.Text, "\n") && !needsEscapes(n.Text) {
		return "'" + strings.ReplaceAll(n.Text, "'", "''") + "'"
	}
	return string(yamldoc.AppendQuoted(nil, n.Text))
}

func needsEscapes(text string) bool { return strings.ContainsFunc(text, yamldoc.NeedsEscape) }

// canBePlain errs toward quotes wherever parsers are known to disagree.
func canBePlain(text string, at place) bool {
	return yamldoc.AlwaysString(text) && isPlainScalar(text, at)
}

// isPlainScalar reports whether text, written without quotes, reads back as a single scalar of any type.
func isPlainScalar(text string, at place) bool {
	switch {
	case text == "", text == "-", needsEscapes(text), strings.ContainsAny(text, "\n\t"),
		strings.TrimFunc(text, unicode.IsSpace) != text,
		strings.ContainsAny(text[:1], "?:,[]{}#&*!|>'\"%@`"),
		strings.HasPrefix(text, "- "), strings.HasPrefix(text, "---"), strings.HasPrefix(text, "..."),
		strings.Contains(text, ": "), strings.Contains(text, " #"), strings.HasSuffix(text, ":"):
		return false
	}
	return !at.inFlow || !strings.ContainsAny(text, ",[]{}?:")
}
