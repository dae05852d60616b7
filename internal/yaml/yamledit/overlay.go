package yamledit

import (
	"hash/maphash"
	"slices"
	"sort"

	"keelson/internal/yaml/yamldoc"
)

// overlay returns a node with the data of value that shares all it can with
// old, so that only what differs is rewritten. If nothing does, that is old itself.
func overlay(old, value *yamldoc.Node) *yamldoc.Node {
	switch {
	case old == nil:
		return value
	case old.Kind != value.Kind || !old.IsCollection() || value.Tag != "" && value.Tag != old.Tag:
		if yamldoc.Equal(old, value) {
			return old
		}
		return inPlaceOf(old, value)
	case old.Kind == yamldoc.Map:
		return withItems(old, overlayPairs(old, value))
	}
	return withItems(old, overlayItems(old.Items, value.Items))
}

// overlayInside is for the values in a map or list. Those come as JSON, in which a date is a string.
func overlayInside(old, value *yamldoc.Node) *yamldoc.Node {
	if old.Resolved().Kind == yamldoc.Timestamp && value.Kind == yamldoc.String && old.Resolved().Text == value.Text {
		return old
	}
	return overlay(old, value)
}

// inPlaceOf returns value as the successor of old, whose anchor it takes over.
func inPlaceOf(old, value *yamldoc.Node) *yamldoc.Node {
	if old == nil {
		return value
	}
	successor := *value
	successor.Origin, successor.Anchor = old.Origin, old.Anchor
	return &successor
}

// overlayPairs keeps the old order of the keys that stay. New keys go where
// value has them if the two orders agree, and otherwise last.
func overlayPairs(old, value *yamldoc.Node) []*yamldoc.Node {
	wanted := yamldoc.Values(value.Items)
	inherited := inheritedValues(old)
	for name := range inherited {
		if wanted[name] == nil { // only dropping the merge is rid of this key
			inherited = nil
			break
		}
	}

	var kept []*yamldoc.Node
	places := map[string]int{}
	for pair := range slices.Chunk(old.Items, 2) {
		if pair[0].Kind == yamldoc.Merge && inherited != nil {
			kept = append(kept, pair...)
		} else if pair[0].Kind != yamldoc.Merge && wanted[pair[0].Name()] != nil {
			kept = append(kept, pair...)
			places[pair[0].Name()] = len(kept) - 1
		}
	}

	var added, last []*yamldoc.Node
	before := map[int][]*yamldoc.Node{} // new pairs, by the place of the value that follows them
	inOrder, previous := true, 0
	for pair := range slices.Chunk(value.Items, 2) {
		name := pair[0].Name()
		if at, ok := places[name]; ok {
			kept[at] = overlayInside(kept[at], pair[1])
			inOrder, previous = inOrder && at > previous, at
			before[at], last = last, nil
		} else if inherited[name] == nil || !yamldoc.Equal(inherited[name], pair[1]) {
			added, last = append(added, pair...), append(last, pair...)
		}
	}
	if !inOrder {
		return append(kept, added...)
	}
	var items []*yamldoc.Node
	for at := 1; at < len(kept); at += 2 {
		items = append(append(items, before[at]...), kept[at-1], kept[at])
	}
	return append(items, last...)
}

func inheritedValues(n *yamldoc.Node) map[string]*yamldoc.Node {
	var merges []*yamldoc.Node
	for pair := range slices.Chunk(n.Items, 2) {
		if pair[0].Kind == yamldoc.Merge {
			merges = append(merges, pair...)
		}
	}
	return yamldoc.Values(n.WithItems(merges).Pairs())
}

// overlayItems lines up the items that did not change, as patience diff does,
// and then pairs off what lies between them.
func overlayItems(old, values []*yamldoc.Node) []*yamldoc.Node {
	var items []*yamldoc.Node
	next := match{}
	for _, m := range unchangedItems(old, values) {
		items = append(items, overlayGap(old[next.old:m.old], values[next.value:m.value])...)
		items = append(items, overlay(old[m.old], values[m.value]))
		next = match{m.old + 1, m.value + 1}
	}
	return append(items, overlayGap(old[next.old:], values[next.value:])...)
}

type match struct{ old, value int }

func unchangedItems(old, values []*yamldoc.Node) []match {
	seed := maphash.MakeSeed()
	a, b := fingerprints(seed, old), fingerprints(seed, values)
	var head, tail []match
	start := 0
	for ; start < min(len(a), len(b)) && a[start] == b[start]; start++ {
		head = append(head, match{start, start})
	}
	for start < min(len(a), len(b)) && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
		tail = append(tail, match{len(a), len(b)})
	}
	slices.Reverse(tail)

	unused := map[uint64][]int{}
	for i := start; i < len(a); i++ {
		unused[a[i]] = append(unused[a[i]], i)
	}
	var candidates []match
	for j := start; j < len(b); j++ {
		if places := unused[b[j]]; len(places) > 0 {
			candidates, unused[b[j]] = append(candidates, match{places[0], j}), places[1:]
		}
	}
	return slices.Concat(head, longestInOrder(candidates), tail)
}

func longestInOrder(candidates []match) []match {
	var ends []int // ends[k] is the candidate that best ends a run of k+1
	previous := make([]int, len(candidates))
	for i, c := range candidates {
		k := sort.Search(len(ends), func(k int) bool { return candidates[ends[k]].old > c.old })
		if k > 0 {
			previous[i] = ends[k-1]
		}
		if k == len(ends) {
			ends = append(ends, i)
		}
		ends[k] = i
	}
	run := make([]match, len(ends))
	for k := range slices.Backward(run) {
		run[k] = candidates[ends[k]]
		if k > 0 {
			ends[k-1] = previous[ends[k]]
		}
	}
	return run
}

// overlayGap gives each item of the shorter side the most alike partner that keeps the order.
func overlayGap(old, values []*yamldoc.Node) []*yamldoc.Node {
	const lookAhead = 16 // keeps the work linear
	items := slices.Clone(values)
	for i, j := 0, 0; i < len(old) && j < len(values); i, j = i+1, j+1 {
		spare := (len(old) - i) - (len(values) - j)
		bestI, bestJ, best := i, j, -1
		for skip := 0; spare != 0 && skip <= min(max(spare, -spare), lookAhead); skip++ {
			tryI, tryJ := i+skip, j
			if spare < 0 {
				tryI, tryJ = i, j+skip
			}
			if score := sharedPairs(old[tryI], values[tryJ]); score > best {
				bestI, bestJ, best = tryI, tryJ, score
			}
		}
		i, j = bestI, bestJ
		items[j] = overlayInside(old[i], values[j])
	}
	return items
}

func sharedPairs(a, b *yamldoc.Node) (count int) {
	if a.Kind != yamldoc.Map || b.Kind != yamldoc.Map {
		return 0
	}
	values := yamldoc.Values(b.Items)
	for pair := range slices.Chunk(a.Items, 2) {
		if other := values[pair[0].Name()]; other != nil && yamldoc.Equal(pair[1], other) {
			count++
		}
	}
	return count
}

func fingerprints(seed maphash.Seed, nodes []*yamldoc.Node) []uint64 {
	sums := make([]uint64, len(nodes))
	for i, n := range nodes {
		sums[i] = fingerprint(seed, n)
	}
	return sums
}

// fingerprint is the same for nodes that are Equal.
func fingerprint(seed maphash.Seed, n *yamldoc.Node) uint64 {
	n = n.Resolved()
	sum := uint64(n.Kind)
	switch n.Kind {
	case yamldoc.Map:
		for pair := range slices.Chunk(n.Pairs(), 2) {
			sum += maphash.Comparable(seed, [2]uint64{maphash.String(seed, pair[0].Name()), fingerprint(seed, pair[1])})
		}
	case yamldoc.List:
		for _, item := range n.Items {
			sum = maphash.Comparable(seed, [2]uint64{sum, fingerprint(seed, item)})
		}
	default:
		sum += maphash.String(seed, n.Canonical())
	}
	return sum
}
