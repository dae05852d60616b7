// Package yamledit applies edits to the data of a document. It leaves the text to
// the splicer, which compares the last version with the parsed one and changes
// the bytes once, so a hundred edits cost little more than one.
//
// [Editor.Apply] first surveys the path (find.go), to refuse a mistake (mistakes.go) and to warn of
// a doubtful spelling (doubts.go). Then it walks down the path (walk.go), acts at its end
// (action.go), and brings the aliases up to date (alias.go).
package yamledit

import (
	"errors"
	"fmt"
	"slices"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
	"keelson/internal/yaml/yamlsplice"
)

// Action is what an edit does at its path.
type Action int

// The actions.
const (
	Set        Action = iota
	Update            // merge into a map, or replace or add a list's item
	Append            // add to the end of a list
	Insert            // add to a list at Index
	Remove            // remove what the path leads to
	RemoveFrom        // remove the item at Index, or else the items or the key that Value names
	SetFlag           // give Flag its values, in the command or the extraArgs that the path leads to
	editText          // make another edit to the text in a string
)

// Typing says who chose the type of an edit's value.
type Typing int

// The typings.
const (
	Stated   Typing = iota // the user did
	Inferred               // nobody did, so a change of type gets a warning
	Same                   // the value that is replaced does; Value serves where there is none
)

// Edit is one change. Its values must be new ones, not parts of a document.
type Edit struct {
	Action       Action
	Path         yamlpath.Path
	Within       yamlpath.Path // if set, Path starts in the YAML or JSON text of the string there
	MustExist    bool          // fail if Path, or the item that the action picks there, is missing
	OnlyExisting bool          // change nothing then
	Flag         *Flag
	Value        *yamldoc.Node
	Typing       Typing
	Given        *yamldoc.Node // for Inferred and Same: Value before any string was read as YAML
	Index        *int
	Current      *yamldoc.Node // for Update: the item to replace
	Unique       bool          // Append and Insert skip a value that the list has
}

// Target is the part of an [Edit] that says where.
type Target struct {
	Path, Within yamlpath.Path
	MustExist    bool
	Flag         *Flag
}

func (e Edit) target() Target { return Target{Path: e.Path, MustExist: e.MustExist, Flag: e.Flag} }

// Editor holds a document as its edits leave it.
type Editor struct {
	Root     *yamldoc.Node
	Warnings []string
	file     *yamldoc.File
	document int
	opened   map[*yamldoc.Node]*Editor // of the strings that edits have gone into, by each one's latest version
}

// New starts to edit one of the documents of file.
func New(file *yamldoc.File, document int) *Editor {
	return &Editor{Root: file.Documents[document], file: file, document: document, opened: map[*yamldoc.Node]*Editor{}}
}

// Read is [Get], with the checks and warnings of an edit.
func (e *Editor) Read(target Target) (*yamldoc.Node, error) {
	if len(target.Within) > 0 {
		return e.readWithin(target)
	}
	found, err := e.survey(target, false)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(found.values) && target.Flag != nil; i++ {
		if found.values[i], err = e.readFlag(found.values[i], target); err != nil {
			return nil, err
		}
	}
	return gather(target.Path, slices.DeleteFunc(found.values, func(n *yamldoc.Node) bool { return n == nil })), nil
}

// Text returns the file's text after the edits.
func (e *Editor) Text() (string, error) {
	for _, inner := range e.opened {
		if _, err := inner.Text(); err != nil { // its string has a draft of this
			return "", fmt.Errorf("within: %w", err)
		}
	}
	return yamlsplice.Splice(e.file, e.document, e.Root)
}

// Apply makes one edit and reports whether it changed anything. After an error, Root is as it was.
func (e *Editor) Apply(edit Edit) (changed bool, err error) {
	w, err := e.prepare(edit)
	if err != nil {
		return false, err
	}
	root, err := w.start(e.Root)
	if err != nil || root == e.Root {
		return false, err
	}
	if e.file.HasAliases {
		if root, err = w.updateAliases(root); err != nil {
			return false, err
		}
	}
	e.Root = root
	return true, nil
}

// prepare checks an edit, and returns the walk that makes it.
func (e *Editor) prepare(edit Edit) (*walk, error) {
	switch {
	case len(edit.Path) > yamldoc.MaxDepth:
		return nil, fmt.Errorf("the path goes past the limit of %d levels", yamldoc.MaxDepth)
	case edit.Action == Remove && len(edit.Path) == 0:
		return nil, errors.New("nothing is named to remove; give a key, a value or an index")
	case len(edit.Within) > 0:
		outer := Edit{Action: editText, Path: edit.Within, OnlyExisting: edit.OnlyExisting}
		edit.Within = nil
		_, err := e.findTexts(outer.Path, !edit.OnlyExisting)
		return &walk{Edit: outer, editor: e, inner: &edit}, err
	}
	if edit.Typing != Stated && edit.Given != nil && edit.Path.PicksByText() && edit.Value.IsCollection() {
		edit.Value = edit.Given // "--header=X-Team: b" reads as a map
	}
	edit.Value, edit.Current = e.fit(edit.Value), e.fit(edit.Current)
	w := &walk{Edit: edit, editor: e}
	found, err := e.survey(edit.target(), w.createsFrom(nil))
	if err == nil && w.createsFrom(nil) {
		err = checkSize(w.Value, len(found.values)+len(found.misses))
	}
	if err != nil {
		return nil, err
	}
	for _, m := range found.misses {
		if w.createsFrom(m.path[m.depth():]) && !m.misspelled {
			e.warnOfFlatSiblings(m)
		}
	}
	if w.Value != nil && w.Action != RemoveFrom && !w.OnlyExisting && len(found.values) == 0 && len(found.misses) > 0 {
		if m := found.misses[0]; m.path[m.depth():].HasEvery() {
			e.warnf("%s changed nothing, because %v", edit.Path, m.missingError())
		}
	}
	return w, nil
}

// survey follows a path without changing anything.
func (e *Editor) survey(target Target, creates bool) (*findings, error) {
	found, err := find(e.Root, target.Path)
	if err == nil {
		err = e.checkOtherHalf(target)
	}
	if err != nil {
		return nil, err
	}
	for i, m := range found.misses {
		if err := e.checkSelectors(m, creates); err != nil {
			return nil, err
		} else if target.MustExist {
			return nil, m.missingError()
		}
		if hint := withinHint(m.parent(), m.path[:m.depth()]); hint != "" && !creates {
			e.warnf("%s leads nowhere, since %s is a string%s", m.path, m.path[:m.depth()], hint)
		}
		found.misses[i].misspelled = e.warnOfSpelling(m)
	}
	return found, nil
}

// fit returns a new value as the file's format can hold it.
func (e *Editor) fit(value *yamldoc.Node) *yamldoc.Node {
	if value != nil && e.file.JSON {
		return value.ForJSON()
	}
	return value
}
