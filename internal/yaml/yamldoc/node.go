// Package yamldoc reads YAML and JSON into ordered values that remember which
// bytes they came from.
//
// Nodes are never changed once built. An edit copies the nodes on its path and
// shares the rest, so every earlier version of a document stays valid, and
// [Node.Origin] tells the splicer which parsed node a copy stands in for.
//
// Plain scalars are typed as Ansible types them, by YAML 1.1. They keep their
// text, so integers of any size survive.
package yamldoc

import "slices"

// Kind is the type of a value.
type Kind uint8

// The kinds of value. Merge is the key <<.
const (
	Null Kind = iota
	Bool
	Int
	Float
	Timestamp
	String
	Merge
	Alias
	Map
	List
)

func (k Kind) String() string {
	return [...]string{
		"null", "a boolean", "an integer", "a number", "a date", "a string", "a merge key", "an alias", "a map", "a list",
	}[k]
}

// Style is how a value is written.
type Style uint8

// The styles. Plain is also the style of a block collection, and of a new
// value whose style is left to the splicer. Braceless is the map in [a: 1].
const (
	Plain Style = iota
	SingleQuoted
	DoubleQuoted
	Literal
	Folded
	Flow
	Braceless
)

// NoSlot is the [Span.Slot] of a node that follows no indicator.
const NoSlot = -1

// Span locates a parsed node by byte offsets.
type Span struct {
	Slot  int32 // just after the "-", ":", "?" or "---" that introduces it
	Start int32 // at its anchor or tag, if it has one
	Body  int32 // after those
	End   int32 // after its last byte; a line break is never its last
}

// Anchor is compared by address, since a file may use one name twice.
type Anchor struct{ Name string }

// Node is a value.
type Node struct {
	Kind  Kind
	Style Style
	// KeepsStyle asks the splicer to write a new scalar in Style, if that can hold it.
	KeepsStyle bool
	Span
	Text   string  // a scalar's text, unescaped; the source of a collection that is a key
	Tag    string  // an explicit tag, such as !vault
	Items  []*Node // a list's items, or a map's keys and values by turns
	Anchor *Anchor
	Target *Node // what an alias stands for
	Origin *Node // the parsed node in this place: itself if parsed, nil if new
}

// NewString returns a string value.
func NewString(text string) *Node { return &Node{Kind: String, Text: text} }

// Resolved follows an alias.
func (n *Node) Resolved() *Node {
	if n != nil && n.Kind == Alias {
		return n.Target
	}
	return n
}

// IsCollection reports whether n is a map or a list.
func (n *Node) IsCollection() bool { return n.Kind == Map || n.Kind == List }

// IsBlockScalar reports whether n is written after | or >.
func (n *Node) IsBlockScalar() bool { return n.Style == Literal || n.Style == Folded }

// IsBlank reports whether n is a null that was parsed from no text at all.
func (n *Node) IsBlank() bool { return n.Kind == Null && n.Start == n.End && n.Origin == n }

// WithItems returns a copy of the collection n that holds other items.
func (n *Node) WithItems(items []*Node) *Node {
	edited := *n
	edited.Items = items
	return &edited
}

// Name is the text by which a path or a JSON object refers to the key n.
func (n *Node) Name() string {
	if n.Kind == Alias && !n.Target.IsCollection() {
		return n.Target.Text
	}
	return n.Text
}

// Find returns the place in Items of the value that the map n itself gives to
// a key, and how many times it has that key. The last one counts.
func (n *Node) Find(name string) (at, count int) {
	for i := 0; i < len(n.Items); i += 2 {
		if n.Items[i].Name() == name {
			at, count = i+1, count+1
		}
	}
	return at, count
}

// Merged returns the maps that << brings into the map n, strongest first.
func (n *Node) Merged() []*Node {
	var maps []*Node
	for i := len(n.Items) - 2; i >= 0; i -= 2 {
		if n.Items[i].Kind == Merge {
			maps = append(maps, mergeSources(n.Items[i+1])...)
		}
	}
	return maps
}

func mergeSources(value *Node) []*Node {
	value = value.Resolved()
	if value.Kind == Map {
		return []*Node{value}
	}
	var maps []*Node
	for _, item := range value.Items {
		if item = item.Resolved(); item.Kind == Map {
			maps = append(maps, item)
		}
	}
	return maps
}

// Pairs returns the keys and values of the map n as a program that loads it
// sees them: each key once, with merges applied.
func (n *Node) Pairs() []*Node {
	if n.isSmallAndSimple() {
		return n.Items
	}
	pairs := make([]*Node, 0, len(n.Items))
	place := make(map[string]int, len(n.Items)/2)
	add := func(items []*Node) {
		for pair := range slices.Chunk(items, 2) {
			if pair[0].Kind == Merge {
				continue
			}
			if at, seen := place[pair[0].Name()]; seen {
				pairs[at] = pair[1]
				continue
			}
			place[pair[0].Name()] = len(pairs) + 1
			pairs = append(pairs, pair...)
		}
	}
	for _, source := range slices.Backward(n.Merged()) {
		add(source.Pairs())
	}
	add(n.Items)
	return pairs
}

// isSmallAndSimple reports whether Items are the pairs already. Checking that spares most maps a hash table.
func (n *Node) isSmallAndSimple() bool {
	if len(n.Items) > 24 {
		return false
	}
	for i := 0; i < len(n.Items); i += 2 {
		if _, count := n.Find(n.Items[i].Name()); count > 1 || n.Items[i].Kind == Merge {
			return false
		}
	}
	return true
}

// Values indexes keys and values, as [Node.Pairs] returns them, by name.
func Values(pairs []*Node) map[string]*Node {
	values := make(map[string]*Node, len(pairs)/2)
	for pair := range slices.Chunk(pairs, 2) {
		values[pair[0].Name()] = pair[1]
	}
	return values
}

// Detached returns the data of n as a new value, to be put in another
// document: aliases and merges are expanded, and anchors dropped.
func (n *Node) Detached() *Node {
	n = n.Resolved()
	detached := &Node{Kind: n.Kind, Text: n.Text, Tag: n.Tag}
	items := n.Items
	if n.Kind == Map {
		items = n.Pairs()
	}
	for _, item := range items {
		detached.Items = append(detached.Items, item.Detached())
	}
	return detached
}

// Equal reports whether a holds the data that b asks for, whatever the order of
// their keys. A tag counts only if b has one: JSON cannot carry tags, and
// a !vault value that is read and then set again must stay as it is.
func Equal(a, b *Node) bool {
	a, b = a.Resolved(), b.Resolved()
	switch {
	case a == b:
		return true
	case a.Kind != b.Kind, b.Tag != "" && a.Tag != b.Tag:
		return false
	case a.Kind == List:
		return slices.EqualFunc(a.Items, b.Items, Equal)
	case a.Kind == Map:
		return equalPairs(a.Pairs(), b.Pairs())
	}
	return a.Text == b.Text || a.Canonical() == b.Canonical()
}

// Identical is stricter than [Equal]: order, tags, anchors and aliases all count.
func Identical(a, b *Node) bool {
	return a == b || a.Kind == b.Kind && a.Tag == b.Tag && a.anchorName() == b.anchorName() &&
		(a.Text == b.Text || a.Canonical() == b.Canonical()) && slices.EqualFunc(a.Items, b.Items, Identical)
}

func (n *Node) anchorName() string {
	if n.Anchor == nil {
		return ""
	}
	return n.Anchor.Name
}

func equalPairs(a, b []*Node) bool {
	if len(a) != len(b) {
		return false
	}
	for len(a) > 0 && a[0].Name() == b[0].Name() {
		if !Equal(a[1], b[1]) {
			return false
		}
		a, b = a[2:], b[2:]
	}
	reordered := Values(b)
	for pair := range slices.Chunk(a, 2) {
		if other := reordered[pair[0].Name()]; other == nil || !Equal(pair[1], other) {
			return false
		}
	}
	return true
}
