// Package yamlsplice turns an edited document back into text by changing only
// the bytes of what differs.
//
// It walks the parsed tree and the edited one together, once, from the top of
// the file down. Where they share a node it copies the text. Where they do
// not, it skips old bytes and writes new ones in the file's own layout. A
// wrong splice often still parses, so the result is parsed again and compared
// with the edited tree. Nothing is ever re-encoded.
package yamlsplice

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
)

// ErrMismatch means that the spliced text did not read back as intended.
var ErrMismatch = errors.New("the edited text would not read back as intended, so nothing was written; " +
	"this is a limit of yedit: please report it, and make this edit by hand")

// Splice returns the text of file with one of its documents changed to root,
// which must be an edited version of it.
func Splice(file *yamldoc.File, document int, root *yamldoc.Node) (string, error) {
	intended := slices.Clone(file.Documents)
	intended[document] = root
	return SpliceAll(file, intended)
}

// Draft is [Splice] without reading the text back, for a text that further edits may yet change.
func Draft(file *yamldoc.File, document int, root *yamldoc.Node) string {
	s := newSplicer(file)
	s.node(file.Documents[document], root, place{indent: -1})
	return s.finish()
}

// SpliceAll is [Splice] with a version, edited or not, of every document.
func SpliceAll(file *yamldoc.File, intended []*yamldoc.Node) (string, error) {
	if slices.Equal(intended, file.Documents) {
		return string(file.Source), nil
	}
	s := newSplicer(file)
	for i, old := range file.Documents {
		s.node(old, intended[i], place{indent: -1})
	}
	text := s.finish()

	switch same, err := file.ReadsAs(text, intended); {
	case yamldoc.IsLimit(err):
		return "", fmt.Errorf("the edited text could not be read back, so nothing was written: %w", err)
	case err != nil:
		return "", fmt.Errorf("%w (%w)", ErrMismatch, err)
	case !same:
		return "", ErrMismatch
	}
	return text, nil
}

type splicer struct {
	layout
	file *yamldoc.File
	// src always ends with a line break, which finish takes off if the file had none.
	src yamldoc.Source
	at  int // how much of src is copied or skipped
	out []byte

	comment string          // the rest of a replaced line, to write before the next line break
	blocks  []*yamldoc.Node // the file's block scalars from at onward
	seams   []seam
}

// place is what surrounds a value.
type place struct {
	indent    int // the column of the enclosing block collection, or -1
	inList    bool
	inFlow    bool
	multiline bool // the enclosing flow collection has a line for each entry
}

func newSplicer(file *yamldoc.File) *splicer {
	s := &splicer{layout: learnLayout(file), file: file, src: file.Source, blocks: file.BlockScalars}
	if !s.src.StartsLine(len(s.src)) {
		s.src += yamldoc.Source(s.newline)
	}
	s.out = make([]byte, 0, len(s.src)+len(s.src)/16)
	return s
}

func (s *splicer) write(text string) { s.out = append(s.out, text...) }

// copyTo keeps the source up to end.
func (s *splicer) copyTo(end int) {
	if end <= s.at {
		return
	}
	for ; len(s.blocks) > 0 && int(s.blocks[0].Body) < end; s.blocks = s.blocks[1:] {
		if int(s.blocks[0].Body) >= s.at {
			s.seams = append(s.seams, s.oldSeam(s.blocks[0]))
		}
	}
	s.write(string(s.src[s.at:end]))
	s.at = end
}

// cut keeps the source up to start, and drops it from there to end.
func (s *splicer) cut(start, end int) {
	s.copyTo(start)
	s.at = max(s.at, end)
}

func (s *splicer) flushComment() {
	if strings.HasPrefix(s.comment, "#") {
		s.write(" ")
	}
	s.write(s.comment)
	s.comment = ""
}

// breakLine starts a line at the given column.
func (s *splicer) breakLine(column int) {
	s.flushComment()
	s.write(s.newline)
	s.spaces(column)
}

func (s *splicer) spaces(count int) { s.write(strings.Repeat(" ", max(count, 0))) }

func (s *splicer) trimSpaces() { s.out = bytes.TrimRight(s.out, " \t") }

// node changes old into its edited version.
func (s *splicer) node(old, edited *yamldoc.Node, at place) {
	sameCollection := old.IsCollection() && old.Kind == edited.Kind && old.Tag == edited.Tag && len(old.Items) > 0
	switch {
	case old == edited, len(old.Items) == 0 && yamldoc.Identical(old, edited):
	case sameCollection && old.Style != yamldoc.Plain:
		s.flowEntries(old, edited, at)
	case sameCollection && len(edited.Items) > 0:
		s.blockEntries(old, edited, at)
	case s.patchString(old, edited, at):
	case at.inFlow || s.file.JSON:
		s.replaceInFlow(old, edited, at)
	default:
		s.replaceInBlock(old, edited, at)
	}
}

// entry is a list's item, or a map's key and value.
type entry struct{ key, value *yamldoc.Node }

func entriesOf(n *yamldoc.Node) []entry {
	entries := make([]entry, 0, len(n.Items))
	for i := 0; i < len(n.Items); i++ {
		var e entry
		if n.Kind == yamldoc.Map {
			e.key = n.Items[i]
			i++
		}
		e.value = n.Items[i]
		entries = append(entries, e)
	}
	return entries
}

func (e entry) first() *yamldoc.Node {
	if e.key != nil {
		return e.key
	}
	return e.value
}

// start is the offset of a parsed entry, with its "-" or "?".
func (e entry) start() int {
	if first := e.first(); first.Slot != yamldoc.NoSlot {
		return int(first.Slot) - 1
	}
	return int(e.first().Start)
}

func (e entry) end() int { return int(e.value.End) }

// fate is what becomes of a parsed entry.
type fate struct {
	entry
	edited *yamldoc.Node // its value now, or nil if it is removed
	then   []entry       // new entries that follow it
}

// fates lines up the entries of old and edited. Edits never reorder entries,
// so one pass does it. New entries that come before all the old are returned apart.
func fates(old, edited *yamldoc.Node) (leading []entry, all []fate) {
	entries := entriesOf(old)
	all = make([]fate, len(entries))
	for i, e := range entries {
		all[i].entry = e
	}
	next := 0
	for _, e := range entriesOf(edited) {
		if origin := e.first().Origin; origin != nil {
			for all[next].first() != origin {
				next++
			}
			all[next].edited = e.value
			next++
		} else if next == 0 {
			leading = append(leading, e)
		} else {
			all[next-1].then = append(all[next-1].then, e)
		}
	}
	return leading, all
}
