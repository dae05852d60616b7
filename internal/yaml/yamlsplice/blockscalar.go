package yamlsplice

import (
	"slices"
	"strconv"
	"strings"

	"keelson/internal/yaml/yamldoc"
)

// seam is the end of a block scalar in the output. Such a scalar has no
// closing mark, so its value depends on what comes to follow it: it swallows a
// comment indented as far as its text, |+ swallows blank lines, and its last
// line break is part of it. That is known only when all is written.
type seam struct {
	node        *yamldoc.Node
	header, end int // offsets in the output
	column      int // of its text
	isNew       bool
}

// blockScalar writes n after | or >, if that suits it and can hold it.
func (s *splicer) blockScalar(n *yamldoc.Node, like look, at place) bool {
	text := strings.TrimRight(n.Text, "\n")
	wanted := strings.Contains(n.Text, "\n") || like.style == yamldoc.Literal || like.style == yamldoc.Folded
	if n.KeepsStyle && (n.Style == yamldoc.SingleQuoted || n.Style == yamldoc.DoubleQuoted) {
		wanted = false
	}
	if n.Kind != yamldoc.String || !wanted || strings.TrimSpace(text) == "" || needsEscapes(text) {
		return false
	}
	column := max(at.indent, 0) + s.mapIndent
	if like.textColumn > max(at.indent, 0) {
		column = like.textColumn
	}
	header := "|"
	if like.style == yamldoc.Folded && !strings.Contains(text, "\n") {
		header = ">"
	}
	if first := strings.TrimLeft(text, "\n")[0]; first == ' ' || first == '\t' {
		if at.indent < 0 || column-at.indent > 9 {
			return false
		}
		header += strconv.Itoa(column - at.indent)
	}
	switch len(n.Text) - len(text) {
	case 0:
		header += "-"
	case 1:
	default:
		header += "+"
	}

	start := len(s.out)
	s.write(header)
	for line := range strings.SplitSeq(strings.TrimSuffix(n.Text, "\n"), "\n") {
		if s.breakLine(0); line != "" {
			s.spaces(column)
			s.write(line)
		}
	}
	s.seams = append(s.seams, seam{node: n, header: start, end: len(s.out), column: column, isNew: true})
	return true
}

// oldSeam is for a parsed block scalar that is about to be copied.
func (s *splicer) oldSeam(n *yamldoc.Node) seam {
	shift := len(s.out) - s.at
	return seam{node: n, header: int(n.Body) + shift, end: int(n.End) + shift, column: s.textColumn(n)}
}

// textColumn returns the indentation of a parsed block scalar. One with no text might take any.
func (s *splicer) textColumn(n *yamldoc.Node) int {
	text := yamldoc.Source(n.Text)
	first := text.SkipBlanks(0)
	if first == len(text) {
		return 1
	}
	return s.src.Column(s.src.SkipBlanks(s.src.LineEnd(int(n.Body)))) - text.Column(first)
}

// patch replaces a range of the output.
type patch struct {
	start, end int
	text       string
}

// finish copies the rest of the source, and mends the seams.
func (s *splicer) finish() string {
	s.copyTo(len(s.src))
	out := yamldoc.Source(s.out)
	s.out = nil
	full := out
	if len(s.src) > len(s.file.Source) {
		out = withoutLastBreak(out)
	}
	var patches []patch
	for _, seam := range s.seams {
		if seam.isNew {
			patches = append(patches, s.mendNew(seam, out, full)...)
		} else {
			patches = append(patches, s.mendOld(seam, out)...)
		}
	}
	if len(patches) == 0 {
		return string(out)
	}
	var mended strings.Builder
	at := 0
	for _, p := range patches {
		mended.WriteString(string(out[at:min(p.start, len(out))]) + p.text)
		at = min(p.end, len(out))
	}
	return mended.String() + string(out[at:])
}

func withoutLastBreak(text yamldoc.Source) yamldoc.Source {
	return yamldoc.Source(strings.TrimSuffix(strings.TrimSuffix(string(text), "\n"), "\r"))
}

// linesAfter returns the indentation of each line after offset end, up to the first with text, and that text's offset.
func linesAfter(text yamldoc.Source, end int) (lines []patch, next int) {
	next = text.SkipBlanks(end)
	for line := text.NextLine(end); line <= next && line < len(text); line = text.NextLine(line) {
		lines = append(lines, patch{start: line, end: text.SkipSpaces(line)})
	}
	return lines, next
}

// mendNew adapts a new scalar to the text after it, which stays as it is: by
// deeper indentation where that is enough, and otherwise by quotes.
func (s *splicer) mendNew(b seam, out, full yamldoc.Source) []patch {
	headerEnd := out.HeaderEnd(b.header)
	header := string(out[b.header:headerEnd])
	needed, quote := b.column, b.end >= len(out) && !strings.HasSuffix(header, "-")
	lines, next := linesAfter(out, min(b.end, len(out)))
	for _, line := range lines {
		quote = quote || strings.Contains(string(out[line.start:line.end]), "\t")
		if line.end < next || next == len(out) {
			needed = max(needed, line.end-line.start)
			quote = quote || strings.HasSuffix(header, "+")
		} else if out.At(next) == '#' && line.end-line.start >= needed {
			needed = line.end - line.start + s.mapIndent
		}
	}
	if quote || needed > b.column && strings.ContainsAny(header, "123456789") {
		return []patch{
			{b.header, headerEnd, string(yamldoc.AppendQuoted(nil, b.node.Text))},
			{full.LineEnd(headerEnd), b.end, ""},
		}
	}
	var patches []patch
	for line := out.NextLine(b.header); needed > b.column && line < b.end; line = out.NextLine(line) {
		if out.BreakAt(line) == 0 {
			patches = append(patches, patch{line, line, strings.Repeat(" ", needed-b.column)})
		}
	}
	return patches
}

// mendOld keeps the value of a parsed scalar when the text after it has changed.
func (s *splicer) mendOld(b seam, out yamldoc.Source) []patch {
	source, oldEnd := s.file.Source, int(b.node.End)
	b.end = min(b.end, len(out))
	lines, next := linesAfter(out, b.end)
	oldNext := source.SkipBlanks(oldEnd)
	if out[b.end:next] == source[oldEnd:oldNext] && out.At(next) == source.At(oldNext) {
		return nil
	}

	headerEnd := out.HeaderEnd(b.header)
	header := string(out[b.header:headerEnd])
	var patches []patch
	switch hadBreak := strings.HasSuffix(b.node.Text, "\n"); {
	case hadBreak && b.end == len(out):
		return []patch{{b.end, b.end, s.newline}}
	case !hadBreak && oldEnd == len(source) && !strings.Contains(header, "-"):
		header = strings.ReplaceAll(header, "+", "") + "-"
		patches = []patch{{b.header, headerEnd, header}}
	}
	return slices.Concat(patches, s.keepOut(b, header, lines, out))
}

// keepOut takes from the lines after a parsed scalar what would make them part of it.
func (s *splicer) keepOut(b seam, header string, lines []patch, out yamldoc.Source) (patches []patch) {
	for _, line := range lines {
		width, blank := line.end-line.start, out.LineEnd(line.end) == line.end
		tabbed := strings.Contains(string(out[line.start:line.end]), "\t")
		switch {
		case blank && strings.Contains(header, "+"):
			patches = append(patches, patch{line.start, out.NextLine(line.start), ""})
		case blank && (tabbed || width > b.column):
			patches = append(patches, line)
		case out.At(line.end) == '#' && (tabbed || width >= b.column):
			keyLine := out.LineStart(b.header)
			line.text = strings.Repeat(" ", max(min(out.SkipSpaces(keyLine)-keyLine, b.column-1), 0))
			patches = append(patches, line)
		}
	}
	return patches
}
