package yamlsplice

import (
	"strings"

	"keelson/internal/yaml/yamldoc"
)

// blockEntries edits a block collection that keeps at least one entry. It
// adds and removes whole lines, but for a first entry that shares its line
// with the "-" of an outer list.
func (s *splicer) blockEntries(old, edited *yamldoc.Node, outer place) {
	leading, all := fates(old, edited)
	first := all[0].start()
	at := place{indent: s.src.Column(first), inList: old.Kind == yamldoc.List}
	// hanging is true while an outer "-" waits for the text that follows it.
	hanging := !s.startsOwnLine(first)
	add := func(entries []entry, beside entry) {
		for _, e := range entries {
			if !hanging {
				s.spaces(at.indent)
			}
			s.blockEntry(e, beside, at)
			s.write(s.newline)
			hanging = false
		}
	}

	if hanging {
		s.copyTo(first)
	} else if len(leading) > 0 {
		s.copyTo(s.aboveComments(first, old, outer))
	}
	add(leading, all[0].entry)
	for _, f := range all {
		if hanging && f.start() > first {
			hanging = s.closeUp(f.start())
		}
		if f.edited == nil {
			s.removeLines(f.entry)
			continue
		}
		if !hanging && f.start() == first && !s.startsOwnLine(first) {
			s.spaces(at.indent)
		}
		hanging = false
		s.blockValue(f, at)
		if len(f.then) > 0 {
			s.copyTo(s.src.NextLine(f.end()))
			add(f.then, f.entry)
		}
	}
}

func (s *splicer) startsOwnLine(offset int) bool {
	return s.src.StartsLine(s.src.BackOverSpaces(offset))
}

// aboveComments returns where to add an entry before the first one: above the
// comments that head it, unless they head the whole document.
func (s *splicer) aboveComments(first int, collection *yamldoc.Node, outer place) int {
	line := s.src.LineStart(first)
	for outer.indent >= 0 && line > int(collection.Slot) {
		previous := s.src.LineStart(line - 1)
		if s.src.At(s.src.SkipSpaces(previous)) != '#' {
			break
		}
		line = previous
	}
	return line
}

// closeUp brings the entry at next up beside a waiting "-". If comments lie
// between them, the "-" ends its line instead, and waits no more.
func (s *splicer) closeUp(next int) (hanging bool) {
	if s.src.SkipSpaces(s.at) == next {
		s.at = next
		return true
	}
	s.trimSpaces()
	s.write(s.newline)
	return false
}

func (s *splicer) removeLines(e entry) {
	s.cut(s.src.LineStart(e.start()), s.src.NextLine(e.end()))
}

func (s *splicer) blockValue(f fate, at place) {
	if f.value.Slot != yamldoc.NoSlot || yamldoc.Identical(f.value, f.edited) {
		s.node(f.value, f.edited, at)
		return
	}
	s.copyTo(s.src.LineEnd(f.end())) // "? key" has no colon yet
	s.breakLine(at.indent)
	s.write(":")
	s.afterIndicator(f.edited, look{gap: " "}, at)
}

// replaceInBlock writes edited where old was, and keeps the comment on that line.
func (s *splicer) replaceInBlock(old, edited *yamldoc.Node, at place) {
	if old.IsBlank() && at.indent < 0 {
		s.copyTo(max(int(old.Start), s.src.SkipComments(int(old.Start))))
		s.bare(edited, look{}, 0, at)
		s.write(s.newline)
		return
	}

	slot, start := int(old.Slot), int(old.Start)
	var entries []entry
	if old.IsCollection() && old.Style == yamldoc.Plain {
		entries = entriesOf(old)
	}
	onSlotLine := slot != yamldoc.NoSlot && s.src.SkipSpaces(slot) >= start
	like := s.lookOf(old, edited)
	if onSlotLine && start > slot {
		like.gap = string(s.src[slot:start])
	}

	// What is left of the first line, from rest on, is blank or a comment.
	rest, end := int(old.End), int(old.End)
	switch {
	case old.IsBlockScalar():
		rest = s.src.HeaderEnd(int(old.Body))
	case entries == nil:
	case old.Start < old.Body:
		rest = s.propertiesEnd(old)
		end = rest
	case !onSlotLine && at.indent >= 0:
		rest, end, onSlotLine = slot, slot, true
	default:
		rest = s.src.LineEnd(entries[0].end())
		end, entries = rest, entries[1:]
	}

	s.comment = string(s.src[rest:s.src.LineEnd(rest)])
	if onSlotLine {
		s.cut(slot, s.src.LineEnd(end))
		s.afterIndicator(edited, like, at)
	} else {
		s.cut(start, s.src.LineEnd(end))
		column := max(s.src.Column(start), at.indent+1) // only | and > may stand level with their key
		s.spaces(column - s.src.Column(start))
		s.bare(edited, like, column, at)
	}
	s.flushComment()
	for _, e := range entries {
		s.removeLines(e)
	}
}

// propertiesEnd returns the end of the anchor and tag of a block collection.
func (s *splicer) propertiesEnd(n *yamldoc.Node) (end int) {
	for next := int(n.Start); next < int(n.Body); next = s.src.SkipComments(end) {
		for end = next; !s.src.BlankAt(end); {
			end++
		}
	}
	return end
}

// lookOf returns what the successor of old should take from it.
func (s *splicer) lookOf(old, edited *yamldoc.Node) look {
	like := look{gap: " ", style: old.Style}
	if old.Tag != "" && old.IsBlockScalar() { // !vault | was the tag's choice, not the author's
		like.style = yamldoc.Plain
	}
	if old.IsCollection() && len(old.Items) == 0 { // [] and {} have no block form, so their brackets were no choice
		like.style = yamldoc.Plain
	}
	if edited.KeepsStyle {
		like.style = edited.Style
	}
	if old.IsBlockScalar() && strings.TrimSpace(old.Text) != "" {
		like.textColumn = s.textColumn(old)
	}
	return like
}
