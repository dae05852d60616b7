package yamldoc

import (
	"strings"
	"unicode/utf8"
)

// BOM is the UTF-8 byte order mark.
const BOM = "\ufeff"

// Source is the text of a file. Its methods know all of YAML 1.1's line
// breaks: LF, CRLF, a lone CR, U+0085, U+2028 and U+2029.
type Source string

// BreakAt returns the length of the line break at offset i, or 0.
func (s Source) BreakAt(i int) int {
	if i >= len(s) || s[i]-' ' < 0x80 { // most bytes; one comparison keeps this small enough to inline
		return 0
	}
	return s.breakAt(i)
}

func (s Source) breakAt(i int) int {
	switch rest := string(s[i:]); s[i] {
	case '\n':
		return 1
	case '\r':
		if strings.HasPrefix(rest, "\r\n") {
			return 2
		}
		return 1
	case 0xc2, 0xe2:
		if r, size := utf8.DecodeRuneInString(rest); r == 0x85 || r == 0x2028 || r == 0x2029 {
			return size
		}
	}
	return 0
}

// LineEnd returns the offset of the first line break at or after i.
func (s Source) LineEnd(i int) int {
	for i < len(s) && s.BreakAt(i) == 0 {
		i++
	}
	return i
}

// NextLine returns the start of the line after the one that holds i.
func (s Source) NextLine(i int) int {
	i = s.LineEnd(i)
	return i + s.BreakAt(i)
}

// StartsLine reports whether offset i is in the first column.
func (s Source) StartsLine(i int) bool {
	if i == 0 || i == len(BOM) && s[:i] == BOM {
		return true
	}
	r, size := utf8.DecodeLastRuneInString(string(s[:i]))
	return r == '\n' || s.BreakAt(i-size) == size
}

// LineStart returns the start of the line that holds i, after any byte order mark.
func (s Source) LineStart(i int) int {
	for !s.StartsLine(i) {
		i--
	}
	return i
}

// Column counts the characters before i on its line.
func (s Source) Column(i int) int {
	return utf8.RuneCountInString(string(s[s.LineStart(i):i]))
}

// SkipSpaces returns the first offset from i that holds no space or tab.
func (s Source) SkipSpaces(i int) int {
	for i < len(s) && (s[i] == ' ' || s[i] == '\t') {
		i++
	}
	return i
}

// BackOverSpaces returns the start of the spaces and tabs that end at i.
func (s Source) BackOverSpaces(i int) int {
	for i > 0 && (s[i-1] == ' ' || s[i-1] == '\t') {
		i--
	}
	return i
}

// SkipBlanks is like SkipSpaces, and passes line breaks too.
func (s Source) SkipBlanks(i int) int {
	for {
		i = s.SkipSpaces(i)
		size := s.BreakAt(i)
		if size == 0 {
			return i
		}
		i += size
	}
}

// SkipComments is like SkipBlanks, and passes comments too.
func (s Source) SkipComments(i int) int {
	for i = s.SkipBlanks(i); s.At(i) == '#'; {
		i = s.SkipBlanks(s.LineEnd(i))
	}
	return i
}

// At returns the byte at i, or 0 past the end.
func (s Source) At(i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// BlankAt reports whether a word ends at i.
func (s Source) BlankAt(i int) bool {
	return i >= len(s) || s[i] == ' ' || s[i] == '\t' || s.BreakAt(i) > 0
}

// HeaderEnd returns the end of the block scalar header, such as |2-, that starts at i.
func (s Source) HeaderEnd(i int) int {
	for i++; strings.IndexByte("+-123456789", s.At(i)) >= 0; {
		i++
	}
	return i
}

// Position returns the line and column of offset i, counted from 1.
func (s Source) Position(i int) (line, column int) {
	i = min(i, len(s))
	for end := s.LineEnd(0); end < i; end = s.LineEnd(s.NextLine(end)) {
		line++
	}
	return line + 1, s.Column(i) + 1
}
