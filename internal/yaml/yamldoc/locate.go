package yamldoc

import (
	"strings"

	"gopkg.in/yaml.v3"
)

// locator finds the span of every node that yaml.v3 parsed. That library gives
// no ends, and its starts are wrong for empty values, so the locator walks the
// text once with the tree as its guide: it always knows what must come next.
type locator struct {
	file  *File
	src   Source
	at    int
	err   error
	spare []*Node // nodes that a twin replaced, to be used again

	masked   bool // scalars may hold masks
	guessing bool // see yamlReader
	gaps     masks

	anchors map[string]*anchored
	loaded  int // about how many bytes the nodes so far take, with aliases expanded
	deepest int // the greatest depth under the node being read, through aliases too
}

type anchored struct {
	node         *Node // nil until its last child is read
	size, height int
}

// nodeOverhead is what a node costs beyond its text, so that empty ones count.
const nodeOverhead = 8

func (l *locator) fail(problem string) {
	if l.err == nil {
		l.err = l.src.errorAt(l.at, problem)
	}
}

// accept passes token if it is the next thing after blanks and comments.
func (l *locator) accept(token string) bool {
	next := l.src.SkipComments(l.at)
	if !strings.HasPrefix(string(l.src[next:]), token) {
		return false
	}
	l.at = next + len(token)
	return true
}

// acceptWord is accept for a token that a blank must follow.
func (l *locator) acceptWord(token string) bool {
	return l.src.BlankAt(l.src.SkipComments(l.at)+len(token)) && l.accept(token)
}

func (l *locator) expect(token string) {
	if !l.accept(token) {
		l.lost()
	}
}

func (l *locator) lost() {
	l.fail("this form of YAML may well be valid, but yedit cannot edit it in place; please report it")
}

func (l *locator) acceptMarker(marker string) bool {
	return l.src.StartsLine(l.src.SkipComments(l.at)) && l.acceptWord(marker)
}

func (l *locator) document(parsed *yaml.Node, twin *Node) error {
	for {
		if next := l.src.SkipComments(l.at); l.src.At(next) == '%' {
			l.at = l.src.LineEnd(next)
		} else if !l.acceptMarker("...") {
			break
		}
	}
	slot := NoSlot
	if l.acceptMarker("---") {
		slot = l.at
	}
	l.anchors = map[string]*anchored{}
	root := l.node(parsed, twin, slot, 0, Plain)
	if root.IsBlank() { // its text belongs below its comments
		root = blankRoot(l.src.SkipComments(l.at))
	}
	l.file.Documents = append(l.file.Documents, root)
	return l.err
}

// node locates one value. outer is the style of the collection that holds it.
func (l *locator) node(parsed *yaml.Node, twin *Node, slot, depth int, outer Style) (n *Node) {
	if last := len(l.spare) - 1; last >= 0 {
		n, l.spare = l.spare[last], l.spare[:last]
	} else {
		n = new(Node)
	}
	l.convert(n, parsed)
	if l.err != nil {
		return n
	}
	n.Slot = int32(slot)
	l.properties(n)
	if outer != Plain && n.Kind == Map && l.src.At(l.at) != '{' {
		n.Style = Braceless
	}

	var anchor *anchored
	if n.Anchor != nil {
		anchor = &anchored{}
		l.anchors[n.Anchor.Name] = anchor
	}
	loadedBefore, deepestBefore := l.loaded, l.deepest
	l.loaded, l.deepest = l.loaded+nodeOverhead+len(n.Text), depth
	switch {
	case depth > MaxDepth:
		l.fail(tooDeep)
	case n.Kind == Alias:
		l.alias(n, depth)
	case n.IsCollection():
		l.collection(n, parsed, twin, depth)
	default:
		l.scalar(n)
	}
	n.End = int32(l.at)
	if anchor != nil {
		*anchor = anchored{n, l.loaded - loadedBefore, l.deepest - depth}
	}
	l.deepest = max(l.deepest, deepestBefore)
	return n
}

// properties passes the anchor and tag of n, and stops at its body.
func (l *locator) properties(n *Node) {
	empty := !n.IsCollection() && n.Style == Plain && n.Text == ""
	wantAnchor, wantTag := n.Anchor != nil, n.Tag != ""
	before, start := l.at, l.src.SkipComments(l.at)
	next := start
	for ; ; next = l.src.SkipComments(l.at) {
		// yaml.v3 does not report the tag "!". On a block map it must end its line, or it is the first key's.
		bareTag := l.src.At(next) == '!' && l.src.BlankAt(next+1) &&
			(n.Kind != Map || n.Style == Flow || l.src.SkipComments(next+1) > l.src.LineEnd(next))
		if wantAnchor && l.src.At(next) == '&' {
			l.at, wantAnchor = next+1+len(n.Anchor.Name), false
			continue
		}
		if !bareTag && (!wantTag || l.src.At(next) != '!') {
			break
		}
		for l.at, wantTag = next, false; !l.src.BlankAt(l.at) && l.src[next:l.at+1] != emptyString; {
			l.at++
		}
	}
	if empty && l.at == before {
		start = l.at
	} else if !empty {
		l.at = next
	}
	n.Start, n.Body = int32(start), int32(l.at)
}

func (l *locator) alias(n *Node, depth int) {
	switch anchor := l.anchors[n.Text]; {
	case anchor == nil:
		l.fail(unknownAnchor)
	case anchor.node == nil:
		l.fail("this alias is inside its own anchor, so it expands without end")
	case l.file.expansion+anchor.size > MaxExpansion:
		l.fail(tooManyAliases)
	case depth+anchor.height > MaxDepth:
		l.fail(tooDeep)
	default:
		n.Target, l.file.HasAliases = anchor.node, true
		l.loaded += anchor.size
		l.file.expansion += anchor.size
		l.deepest = depth + anchor.height
		l.expect("*" + n.Text)
	}
}

func (l *locator) collection(n *Node, parsed *yaml.Node, twin *Node, depth int) {
	var twins []*Node
	if twin != nil {
		twins = twin.Items
	}
	brackets := "[]"
	if n.Kind == Map {
		brackets = "{}"
	}
	if n.Style == Flow {
		l.expect(brackets[:1])
	}
	n.Items = make([]*Node, len(parsed.Content))
	for i, child := range parsed.Content {
		if l.err != nil {
			return
		}
		if n.Style != Flow && strings.HasSuffix(child.Value, keyEndMask) { // outside brackets, a:[1] is one word
			l.lost()
			return
		}
		n.Items[i] = l.node(child, nth(twins, i), l.slot(n, i), depth+1, n.Style)
		parsed.Content[i] = nil // the two trees need not be in memory together
		if n.Style == Flow && (n.Kind == List && !l.guessing || n.Kind == Map && i%2 == 0) {
			l.noteGap(n.Items[i])
		}
		if key := n.Items[i]; n.Kind == Map && i%2 == 0 {
			if key.IsCollection() && l.err == nil {
				key.Text = string(l.src[key.Body:key.End])
			}
			continue
		}
		if n.Kind == Map && l.err == nil {
			markMerge(n.Items[i-1], n.Items[i])
			l.share(&n.Items[i-1], nth(twins, i-1))
		}
		l.share(&n.Items[i], nth(twins, i))
		if n.Style == Flow {
			l.accept(",")
		}
	}
	if n.Style == Flow {
		l.expect(brackets[1:])
	}
}

// noteGap notices that yaml.v3 has read the colon of {a:, b:} as part of the scalar n, which it has just passed.
// An IPv6 address such as fd00:: is left whole, as Kubernetes reads it.
func (l *locator) noteGap(n *Node) {
	if n.Style == Plain && strings.HasSuffix(n.Text, ":") && !strings.HasSuffix(n.Text, "::") &&
		strings.IndexByte(",]}", l.src.At(l.at)) >= 0 {
		l.gaps = append(l.gaps, mask{l.at, l.at, " "})
	}
}

// share swaps a finished node for its identical twin, so that reading a text back builds no second tree.
func (l *locator) share(n **Node, twin *Node) {
	if twin == nil || l.err != nil || !Identical(*n, twin) {
		return
	}
	if (*n).Anchor == nil { // else an alias may yet refer to it
		l.spare = append(l.spare, *n)
	}
	*n = twin
}

func nth(nodes []*Node, i int) *Node {
	if i < len(nodes) {
		return nodes[i]
	}
	return nil
}

// slot passes the indicator before item i of n, if it has one.
func (l *locator) slot(n *Node, i int) int {
	inBlock, found := n.Style == Plain, false
	switch {
	case n.Kind == List:
		found = inBlock && l.acceptWord("-")
	case i%2 == 0 && inBlock:
		found = l.acceptWord("?")
	case i%2 == 0:
		found = l.accept("?")
	case inBlock && n.Items[i-1].Slot != NoSlot: // after "? key", a colon further left is an outer map's
		next := l.src.SkipComments(l.at)
		found = l.src.At(next) == ':' && l.src.Column(next) >= l.src.Column(int(n.Body)) && l.acceptWord(":")
	default:
		found = l.accept(":")
	}
	if found {
		return l.at
	}
	return NoSlot
}

func markMerge(key, value *Node) {
	if key.Text != "<<" || key.Tag != "!!merge" && (key.Style != Plain || key.Tag != "") {
		return
	}
	if value.Resolved().IsCollection() {
		key.Kind = Merge
	}
}

func (l *locator) scalar(n *Node) {
	switch n.Style {
	case SingleQuoted, DoubleQuoted:
		if quote := l.src.At(l.at); quote != '"' && quote != '\'' {
			l.lost()
			return
		}
		l.at = l.src.quoteEnd(l.at)
	case Literal, Folded:
		l.blockScalar(n)
	default:
		l.match(n.Text)
	}
}

// match passes text, which folding may have given other blanks than the
// source has. It returns the blanks at the end of text.
func (l *locator) match(text string) (tail Source) {
	want := Source(text)
	for i := 0; ; {
		word := want.SkipBlanks(i)
		if word == len(want) {
			return want[i:]
		}
		l.at = l.src.SkipBlanks(l.at)
		for i = word; i < len(want) && l.src.At(l.at) == want[i] && l.src.BreakAt(l.at) == 0; i++ {
			l.at++
		}
		if !want.BlankAt(i) && !want.BlankAt(max(i-1, word)) {
			l.lost()
			return ""
		}
	}
}

// blockScalar also passes the blank lines that are part of the value.
func (l *locator) blockScalar(n *Node) {
	l.file.BlockScalars = append(l.file.BlockScalars, n)
	l.at = l.src.LineEnd(l.at)
	tail := l.match(n.Text)
	l.at = l.src.LineEnd(l.at)
	i := 0
	if len(tail) < len(n.Text) {
		i = tail.NextLine(0) // the rest of the last line with text
	}
	for ; i < len(tail); i = tail.NextLine(i) {
		l.at = l.src.LineEnd(l.src.NextLine(l.at))
	}
}

// quoteEnd returns the offset after the quoted scalar that starts at i.
func (s Source) quoteEnd(i int) int {
	quote := s[i]
	for i++; i < len(s); i++ {
		switch {
		case quote == '"' && s[i] == '\\', quote == '\'' && s[i] == quote && s.At(i+1) == quote:
			i++
		case s[i] == quote:
			return i + 1
		}
	}
	return len(s)
}
