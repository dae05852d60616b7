package yedit

import (
	"fmt"
	"slices"

	"keelson/internal/yaml/yamldoc"
)

var errLargeResult = fmt.Errorf("the result would pass the limit of %d MiB; "+
	"set return_document: false, or list a smaller part", yamldoc.MaxJSON>>20)

// largeResult is the size from which the copies of a document in a result deserve a warning.
const largeResult = 1 << 20

// appendDocument gives an empty file as an empty map, which a playbook can look into.
func appendDocument(out []byte, root *yamldoc.Node) []byte {
	if root.IsBlank() {
		return append(out, "{}"...)
	}
	return root.AppendJSON(out)
}

// emptyResult is that of a task whose file or document is missing, under only_existing.
func (a *args) emptyResult() []byte {
	if a.State == "present" {
		return []byte("[]")
	}
	return []byte("null")
}

// shown returns a document as the result may show it, or nil. Without src it is
// the caller's own content, and the result is all that the task makes, so nothing is masked.
func (a *args) shown(root *yamldoc.Node, kinds []string) *yamldoc.Node {
	switch {
	case !a.ReturnDocument:
		return nil
	case a.Src == "":
		return root
	}
	return newMasker().document(root, kinds)
}

// editList builds the result of a task with edits: a JSON list, with an entry for each that changed something.
type editList struct {
	entries [][]byte
	size    int
	scratch []byte
}

// add notes an edit, and the document after it unless that is nil.
func (l *editList) add(key string, root *yamldoc.Node) error {
	l.scratch = l.scratch[:0]
	if len(l.entries) > 0 {
		l.scratch = append(l.scratch, ',')
	}
	l.scratch = yamldoc.AppendQuoted(append(l.scratch, `{"key":`...), key)
	if root != nil {
		l.scratch = appendDocument(append(l.scratch, `,"edit":`...), root)
	}
	l.scratch = append(l.scratch, '}')
	if l.size += len(l.scratch); l.size > yamldoc.MaxJSON {
		return errLargeResult
	}
	l.entries = append(l.entries, slices.Clone(l.scratch))
	return nil
}

// pieces returns the list's text, in pieces that are never joined, since that would double the memory.
func (l *editList) pieces() [][]byte {
	return slices.Concat([][]byte{[]byte("[")}, l.entries, [][]byte{[]byte("]")})
}
