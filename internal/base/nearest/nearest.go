// Package nearest finds what a mistyped name was probably meant to be.
package nearest

import (
	"fmt"
	"slices"
	"strings"
)

// maxLength is longer than any name that is typed by hand. It bounds the work.
const maxLength = 100

// Names returns up to count different candidates, those that are the fewest edits away from word first.
func Names(word string, candidates []string, count int) []string {
	distances := map[string]int{}
	var names []string
	for _, name := range candidates {
		if _, seen := distances[name]; !seen {
			distances[name] = editDistance(word[:min(len(word), maxLength)], name[:min(len(name), maxLength)])
			names = append(names, name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return distances[a] - distances[b] })
	return names[:min(len(names), count)]
}

// Offer names the few nearest candidates, for the end of a message.
func Offer(word string, candidates []string) string {
	names := Names(word, candidates, 3)
	for i, name := range names {
		names[i] = fmt.Sprintf("%.*q", maxLength, name)
	}
	return "the nearest names are " + strings.Join(names, ", ")
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
