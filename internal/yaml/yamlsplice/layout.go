package yamlsplice

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
)

// layout is the habits of a file's author.
type layout struct {
	newline      string
	mapIndent    int    // from a key to the keys under it
	listIndent   int    // from a key to the dashes under it
	dashGap      string // after a dash
	quotes       yamldoc.Style
	colon        string // between key and value in flow
	commaGap     string
	bracePadding string
	jsonIndent   string // one level, or empty if the JSON is on one line
}

// sampleSize is how many collections are enough to learn from.
const sampleSize = 5000

// votes counts the ways in which a file does one thing.
type votes[T cmp.Ordered] map[T]int

func (v votes[T]) winner(otherwise T) T {
	for _, candidate := range slices.Sorted(maps.Keys(v)) {
		if v[candidate] > v[otherwise] {
			otherwise = candidate
		}
	}
	return otherwise
}

type survey struct {
	src                                    yamldoc.Source
	seen                                   int
	mapIndent, listIndent                  votes[int]
	quotes                                 votes[yamldoc.Style]
	dashGap, colon, commaGap, bracePadding votes[string]
}

func learnLayout(file *yamldoc.File) layout {
	src := file.Source
	v := survey{
		src: src, mapIndent: votes[int]{}, listIndent: votes[int]{}, quotes: votes[yamldoc.Style]{},
		dashGap: votes[string]{}, colon: votes[string]{}, commaGap: votes[string]{}, bracePadding: votes[string]{},
	}
	for _, root := range file.Documents {
		v.visit(root)
	}
	l := layout{
		newline:      "\n",
		mapIndent:    v.mapIndent.winner(max(v.listIndent.winner(2), 2)),
		dashGap:      v.dashGap.winner(" "),
		quotes:       v.quotes.winner(yamldoc.DoubleQuoted),
		colon:        ": ",
		bracePadding: v.bracePadding.winner(""),
	}
	l.listIndent = v.listIndent.winner(l.mapIndent)
	if i := strings.IndexAny(string(src), "\r\n"); i >= 0 {
		l.newline = string(src[i : i+src.BreakAt(i)])
	}
	if file.JSON {
		l.colon, l.jsonIndent = v.colon.winner(": "), jsonIndent(src, file.Documents[0])
	}
	l.commaGap = v.commaGap.winner(l.colon[strings.Index(l.colon, ":")+1:])
	return l
}

func jsonIndent(src yamldoc.Source, root *yamldoc.Node) string {
	if len(root.Items) == 0 {
		return "  "
	}
	first := int(root.Items[0].Start)
	if line := src.BackOverSpaces(first); src.StartsLine(line) {
		return string(src[line:first])
	}
	return ""
}

func (v *survey) visit(n *yamldoc.Node) {
	if n.Style == yamldoc.SingleQuoted || n.Style == yamldoc.DoubleQuoted {
		v.quotes[n.Style]++
	}
	if len(n.Items) == 0 || v.seen > sampleSize {
		return
	}
	v.seen++
	switch {
	case n.Style == yamldoc.Flow:
		v.flow(n)
	case n.Style != yamldoc.Plain:
	case n.Kind == yamldoc.List:
		if first := n.Items[0]; first.Start > first.Slot {
			v.countSpaces(v.dashGap, first.Slot, first.Start)
		}
	default:
		v.blockMap(n)
	}
	for _, item := range n.Items {
		v.visit(item)
	}
}

func (v *survey) blockMap(n *yamldoc.Node) {
	for i := 1; i < len(n.Items); i += 2 {
		value := n.Items[i]
		if !value.IsCollection() || value.Style != yamldoc.Plain {
			continue
		}
		step := v.src.Column(int(value.Body)) - v.src.Column(int(n.Body))
		if value.Kind == yamldoc.Map {
			v.mapIndent[step]++
		} else {
			v.listIndent[step]++
		}
	}
}

func (v *survey) flow(n *yamldoc.Node) {
	second := 1
	if n.Kind == yamldoc.Map {
		second = 2
		v.countSpaces(v.bracePadding, n.Body+1, n.Items[0].Start)
		if colon := string(v.src[n.Items[0].End:n.Items[1].Start]); strings.Trim(colon, " ") == ":" {
			v.colon[colon]++
		}
	}
	if second < len(n.Items) {
		comma := v.src.SkipComments(int(n.Items[second-1].End))
		v.countSpaces(v.commaGap, int32(comma)+1, n.Items[second].Start)
	}
}

func (v *survey) countSpaces(into votes[string], start, end int32) {
	if start <= end && strings.Trim(string(v.src[start:end]), " ") == "" {
		into[string(v.src[start:end])]++
	}
}
