package yamlsplice

import (
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
)

const noComma = -1

// flowEntries edits a collection in brackets, which is every one in JSON.
func (s *splicer) flowEntries(old, edited *yamldoc.Node, outer place) {
	if old.Style == yamldoc.Braceless {
		if len(edited.Items) == 2 && edited.Items[0].Origin != nil {
			s.node(old.Items[1], edited.Items[1], outer)
			return
		}
		s.copyTo(int(old.Body))
		s.write("{")
		defer func() {
			s.copyTo(int(old.End))
			s.write("}")
		}()
	}
	leading, all := fates(old, edited)
	if len(edited.Items) == 0 && old.Style == yamldoc.Flow && !s.hasComments(old, all) {
		s.cut(int(old.Body)+1, int(old.End)-1)
		return
	}

	f := flowEditor{splicer: s, collection: old, gap: s.commaGap}
	f.trailingComma = f.commaAfter(all[len(all)-1].entry) != noComma
	if f.left = len(edited.Items); edited.Kind == yamldoc.Map {
		f.left /= 2
	}
	if len(all) > 1 {
		f.gap = s.gapAfter(f.commaAfter(all[0].entry)+1, s.commaGap)
	}
	survivors := slices.ContainsFunc(all, func(e fate) bool { return e.edited != nil })
	for _, e := range all {
		if e.edited == nil && (survivors || len(leading) == 0) {
			f.remove(e.entry)
			continue
		}
		f.keep(e, leading, outer)
		leading = nil
	}
}

func (s *splicer) hasComments(collection *yamldoc.Node, all []fate) bool {
	from := int(collection.Body)
	for _, e := range all {
		if strings.Contains(string(s.src[from:e.start()]), "#") {
			return true
		}
		from = e.end()
	}
	return strings.Contains(string(s.src[from:collection.End]), "#")
}

// gapAfter returns the spaces at offset, or otherwise if they end the line.
func (s *splicer) gapAfter(offset int, otherwise string) string {
	if s.endsLine(offset) {
		return otherwise
	}
	return string(s.src[offset:s.src.SkipSpaces(offset)])
}

func (s *splicer) endsLine(offset int) bool {
	next := s.src.SkipSpaces(offset)
	return s.src.At(next) == '#' || s.src.BreakAt(next) > 0
}

type flowEditor struct {
	*splicer
	collection    *yamldoc.Node
	left          int // how many entries are still to be written
	trailingComma bool
	gap           string // after a comma
}

func (f *flowEditor) commaAfter(e entry) int {
	if next := f.src.SkipComments(e.end()); f.src.At(next) == ',' && f.collection.Style == yamldoc.Flow {
		return next
	}
	return noComma
}

// wantsComma counts off one entry, and reports whether a comma should follow it.
func (f *flowEditor) wantsComma() bool {
	f.left--
	return f.left > 0 || f.trailingComma
}

func (f *flowEditor) remove(e entry) {
	start, end := e.start(), e.end()
	if comma := f.commaAfter(e); comma != noComma {
		if f.src.SkipBlanks(end) < comma { // a comment lies between them
			f.cut(start, end)
			f.cut(comma, comma+1)
			return
		}
		end = comma + 1
	}
	ownsLine := f.startsOwnLine(start) && f.at <= f.src.BackOverSpaces(start)
	switch {
	case ownsLine && f.endsLine(end):
		f.cut(f.src.LineStart(start), f.src.NextLine(end))
	case f.left > 0 && !f.endsLine(end), ownsLine:
		f.cut(start, f.src.SkipSpaces(end))
	default:
		f.cut(f.src.BackOverSpaces(start), end)
	}
}

// keep writes the leading entries, then e and those that follow it. If e is
// itself removed, the last of the leading ones takes its place.
func (f *flowEditor) keep(e fate, leading []entry, outer place) {
	at := place{indent: outer.indent, inFlow: true, multiline: f.startsOwnLine(e.start())}
	newline := f.newline
	separate := func() {
		if at.multiline {
			f.write(newline + string(f.src[f.src.LineStart(e.start()):e.start()]))
		} else {
			f.write(f.gap)
		}
	}

	for i, added := range leading {
		f.copyTo(e.start())
		f.flowEntry(added, e.entry, at)
		if e.edited != nil || i < len(leading)-1 {
			f.left--
			f.write(",")
			separate()
		}
	}
	if e.edited == nil {
		f.at = e.end()
	} else {
		if e.key != nil && e.value.Slot == yamldoc.NoSlot && !yamldoc.Identical(e.value, e.edited) {
			f.copyTo(e.end())
			f.write(":")
		}
		f.node(e.value, e.edited, at)
	}

	f.fixComma(e.entry)
	if len(e.then) > 0 && at.multiline && f.endsLine(f.at) {
		f.copyTo(f.src.LineEnd(f.at))
		// The break that ends this line will end the last new one, so this line needs another of the same kind.
		newline = string(f.src[f.at:f.src.NextLine(f.at)])
	}
	for _, added := range e.then {
		separate()
		f.flowEntry(added, e.entry, at)
		if f.wantsComma() {
			f.write(",")
		}
	}
}

// fixComma moves past e and its comma, adding or dropping that as needed.
func (f *flowEditor) fixComma(e entry) {
	f.copyTo(e.end())
	switch comma, wanted := f.commaAfter(e), f.wantsComma(); {
	case comma != noComma && wanted:
		f.copyTo(comma + 1)
	case comma != noComma:
		f.cut(comma, comma+1)
	case wanted && (f.out[len(f.out)-1] == ':' || e.value.Tag != "" && e.value.Body == e.value.End):
		f.write(" ,") // "a:," and "!tag," would each be one word
	case wanted:
		f.write(",")
	}
}

func (s *splicer) replaceInFlow(old, edited *yamldoc.Node, at place) {
	if !at.inFlow { // the root of a JSON file
		at.inFlow, at.multiline = true, true
		if old.IsBlank() {
			s.copyTo(len(s.src))
			defer s.write(s.newline)
		}
	}
	if old.IsCollection() && len(old.Items) > 0 && !s.endsLine(int(old.Body)+1) {
		at.multiline = false
	}
	s.cut(int(old.Start), int(old.End))
	tight := old.Start == old.Slot || old.IsBlank()
	if tight && !s.file.JSON {
		s.write(" ")
	}
	s.flowValue(edited, s.lookOf(old, edited).style, at)
	if s.src.At(s.at) == '#' {
		s.write(" ")
	}
}
