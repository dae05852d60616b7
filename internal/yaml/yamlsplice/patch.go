package yamlsplice

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"keelson/internal/yaml/yamldoc"
)

// blanks are the characters that quoting and folding may spell in many ways.
const blanks = " \t\r\n"

// patchString changes only the part of a quoted or block string that differs, if edited keeps its style.
// The rest keeps its escapes, line wraps and header. It reports false if the whole must be written anew.
//
// A string and its source have the same visible characters in the same order, so the
// change is placed by counting those before it and after it.
func (s *splicer) patchString(old, edited *yamldoc.Node, at place) bool {
	if !edited.KeepsStyle || old.Kind != yamldoc.String || edited.Kind != yamldoc.String ||
		old.Style == yamldoc.Plain || old.Style != edited.Style || old.Tag != edited.Tag {
		return false
	}
	visible := s.visibleCharacters(old)
	from, to := changedPart(old.Text, edited.Text)
	before, after := countVisible(edited.Text[:from]), countVisible(edited.Text[to:])
	if len(visible) == 0 || before+after > len(visible) || from > to {
		return false
	}
	start, end := visible[0].start, visible[len(visible)-1].end
	if before > 0 {
		start = visible[before-1].end
	}
	if after > 0 {
		end = visible[len(visible)-after].start
	}
	text := s.spellPart(old, edited.Text, span{from, to}, at)
	if start > end || !s.readsAs(string(s.src[old.Body:start])+text+string(s.src[end:old.End]), old, edited, at) {
		return false
	}
	s.cut(start, end)
	s.write(text)
	if old.IsBlockScalar() {
		s.seams[len(s.seams)-1].end += len(text) - (end - start)
	}
	return true
}

type span struct{ start, end int }

// changedPart returns the part of edited that differs from old, with the blanks around it but for the outermost.
func changedPart(old, edited string) (from, to int) {
	old = strings.Trim(old, blanks)
	lead := len(edited) - len(strings.TrimLeft(edited, blanks))
	core := strings.Trim(edited, blanks)
	for from < min(len(old), len(core)) && old[from] == core[from] {
		from++
	}
	for from < len(core) && !utf8.RuneStart(core[from]) {
		from--
	}
	to = len(core)
	for end := len(old); to > from && end > from && old[end-1] == core[to-1]; end-- {
		to--
	}
	for to < len(core) && !utf8.RuneStart(core[to]) {
		to++
	}
	return lead + len(strings.TrimRight(core[:from], blanks)), lead + len(core) - len(strings.TrimLeft(core[to:], blanks))
}

func countVisible(text string) (count int) {
	for _, r := range text {
		if !strings.ContainsRune(blanks, r) {
			count++
		}
	}
	return count
}

// visibleCharacters returns where the source of a string spells each of its characters that is not blank.
func (s *splicer) visibleCharacters(n *yamldoc.Node) (spans []span) {
	start, end := int(n.Body)+1, int(n.End)-1
	if n.IsBlockScalar() {
		start, end = s.src.LineEnd(int(n.Body)), int(n.End)
	}
	for start < end {
		r, size := utf8.DecodeRuneInString(string(s.src[start:end]))
		switch {
		case r == '\'' && n.Style == yamldoc.SingleQuoted:
			size = len("''")
		case r == '\\' && n.Style == yamldoc.DoubleQuoted:
			r, size = decodeEscape(string(s.src[start:end]))
		}
		if !strings.ContainsRune(blanks, r) {
			spans = append(spans, span{start, start + size})
		}
		start += size
	}
	return spans
}

// decodeEscape returns the length of the escape that text begins with, and a character that is blank if that is.
func decodeEscape(text string) (r rune, size int) {
	if digits := map[byte]int{'x': 2, 'u': 4, 'U': 8}[text[1]]; digits > 0 {
		code, _ := strconv.ParseInt(text[2:2+digits], 16, 32)
		if r, size = rune(code), 2+digits; utf16.IsSurrogate(r) && strings.HasPrefix(text[size:], `\u`) {
			size *= 2
		}
		return r, size
	}
	if r, size = utf8.DecodeRuneInString(text[1:]); strings.ContainsRune("nrt", r) {
		r = ' '
	}
	return r, 1 + size
}

// spellPart writes a part of text in the style of old.
func (s *splicer) spellPart(old *yamldoc.Node, text string, part span, at place) string {
	if old.Style == yamldoc.DoubleQuoted {
		quoted := yamldoc.AppendQuoted(nil, text[part.start:part.end])
		return string(quoted[1 : len(quoted)-1])
	}
	column := max(at.indent, 0) + s.mapIndent
	if old.IsBlockScalar() {
		column = s.textColumn(old)
	}
	var out strings.Builder
	for i := part.start; i < part.end; i++ {
		switch {
		case text[i] == '\'' && old.Style == yamldoc.SingleQuoted:
			out.WriteString("''")
		case text[i] != '\n':
			out.WriteByte(text[i])
		case strings.HasPrefix(text[i+1:], "\n"):
			out.WriteString(s.newline)
		case old.Style == yamldoc.SingleQuoted, old.Style == yamldoc.Folded && isFoldedAt(text, i):
			out.WriteString(s.newline + s.newline + strings.Repeat(" ", column)) // the first break is folded away
		default:
			out.WriteString(s.newline + strings.Repeat(" ", column))
		}
	}
	return out.String()
}

// isFoldedAt reports whether > would fold the line break at offset i: whether neither line beside it is indented.
func isFoldedAt(text string, i int) bool {
	above := strings.TrimRight(text[:i], "\n")
	above = above[strings.LastIndexByte(above, '\n')+1:]
	return strings.IndexAny(above, " \t") != 0 && strings.IndexAny(text[i+1:], " \t") != 0
}

// readsAs reports whether source, in the place of old, has the text of edited.
func (s *splicer) readsAs(source string, old, edited *yamldoc.Node, at place) bool {
	if int(old.End) < len(s.file.Source) {
		source += s.newline
	}
	list := strings.Repeat(" ", max(at.indent, 0)) + "- " + source
	file, err := yamldoc.ParseYAML(list)
	return err == nil && len(file.Documents[0].Items) == 1 && file.Documents[0].Items[0].Text == edited.Text
}
