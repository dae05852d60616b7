package yedit

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
)

// plan is the outcome of a task, worked out from the file's text alone.
type plan struct {
	exists        bool // the file was there
	before, after string
	result        [][]byte // JSON, in pieces
	warnings      []string
	kinds         []string // those of the document, before or after the edits, that can hold secrets
}

// document is one document of a parsed text.
type document struct {
	file  *yamldoc.File
	index int
}

func (d document) root() *yamldoc.Node { return d.file.Documents[d.index] }

func makePlan(a *args, steps []step, existing string) (*plan, error) {
	p := &plan{before: existing, after: existing}
	text := existing
	if isGiven(a.Content) {
		var err error
		if text, err = a.contentText(); err != nil {
			return nil, fmt.Errorf("content: %w", err)
		}
	}
	if isVaulted(text) {
		return nil, errors.New("content is encrypted by ansible-vault: give it decrypted, as the lookup file does")
	}
	doc, err := p.open(a, text)
	if errors.Is(err, yamledit.ErrNoDocument) && isTrue(a.OnlyExisting) {
		return p, p.setResult(a.emptyResult())
	} else if err != nil && isGiven(a.Content) {
		err = fmt.Errorf("content: %w", err)
	}
	if err != nil {
		return nil, err
	}
	if a.State == "list" {
		return p, p.list(a, doc)
	}

	editor := yamledit.New(doc.file, doc.index)
	if err := p.edit(a, steps, editor); err != nil {
		return nil, err
	}
	if p.after, err = editor.Text(); err != nil {
		return nil, err
	}
	switch {
	case a.Src == "":
		p.before = text
	case isGiven(a.Content) && len(doc.file.Filled()) == 1:
		err = p.layOverFile(a, doc.file, editor.Root)
	case isGiven(a.Content) && isGiven(a.Document) && len(steps) == 0:
		err = errors.New("content has several documents, so it would replace the whole file; " +
			"give only the one that document picks, or leave document out")
	case isGiven(a.Content):
		err = p.replaceStream(a)
	}
	return p, err
}

func (a *args) parse(text string) (*yamldoc.File, error) {
	extension := strings.ToLower(filepath.Ext(string(a.Src)))
	saysYAML := extension == ".yml" || extension == ".yaml" || a.Src == "" ||
		a.ContentType == "yaml" && extension != ".json"
	switch {
	case a.ContentType == "json", a.ContentType == "" && extension == ".json":
		return yamldoc.ParseJSON(text)
	case saysYAML && slices.Contains([]string{"{}", "[]"}, strings.TrimSpace(text)):
		return yamldoc.ParseYAML(text) // what removing a YAML file's last entry leaves
	}
	return yamldoc.Parse(text)
}

// contentText returns content as text that is fit for src.
func (a *args) contentText() (string, error) {
	given, err := typed("content", a.Content, "str")
	if err != nil {
		return "", err
	}
	empty, _ := a.parse("")
	if given.Kind == yamldoc.String {
		if _, err := a.parse(given.Text); err == nil || !empty.JSON || a.ContentType == "json" {
			return given.Text, nil
		}
		if given, err = yamldoc.Typed(given, "yaml"); err != nil { // YAML, bound for a JSON file
			return "", err
		}
	}
	return setWhole(document{file: empty}, given)
}

func setWhole(doc document, value *yamldoc.Node) (string, error) {
	editor := yamledit.New(doc.file, doc.index)
	if _, err := editor.Apply(yamledit.Edit{Value: value}); err != nil {
		return "", err
	}
	return editor.Text()
}

// open parses text and picks the document that the task is about.
func (p *plan) open(a *args, text string) (doc document, err error) {
	if doc.file, err = a.parse(text); err != nil {
		return doc, err
	}
	candidates := doc.file.Filled()
	// With content, a single document is itself the one that is meant for the file.
	if isGiven(a.Document) && (len(candidates) > 1 || !isGiven(a.Content) || a.Src == "") {
		doc.index, err = a.pick(doc.file)
		return doc, err
	}
	doc.index = candidates[0]
	if len(candidates) > 1 && (a.Key != "" || a.Edits != nil || !isGiven(a.Content)) {
		p.warnings = append(p.warnings, fmt.Sprintf(
			"there are %d documents, and the first was used. Set document to choose one", len(candidates)))
	}
	return doc, nil
}

func (a *args) pick(file *yamldoc.File) (int, error) {
	selector, err := typed("document", a.Document, "")
	if err != nil {
		return 0, err
	}
	return yamledit.Document(file, selector, a.Separator)
}

func (p *plan) list(a *args, doc document) error {
	where, err := a.target.parse(a.Separator)
	if err != nil {
		return err
	}
	editor := yamledit.New(doc.file, doc.index)
	value, err := editor.Read(where)
	p.warnings = append(p.warnings, editor.Warnings...)
	switch {
	case err != nil:
		return err
	case value == nil:
		return p.setResult([]byte("null"))
	case len(where.Path) == 0:
		return p.setResult(appendDocument(nil, value))
	}
	return p.setResult(value.AppendJSON(nil))
}

func (p *plan) setResult(text []byte) error {
	if len(text) > yamldoc.MaxJSON {
		return errLargeResult
	}
	p.result = [][]byte{text}
	return nil
}

// edit applies the steps.
func (p *plan) edit(a *args, steps []step, editor *yamledit.Editor) (err error) {
	listsEdits := a.State == "present" && (len(steps) > 0 || a.Edits != nil)
	p.kinds = append(kindsOf(editor.Root), kindsSetBy(steps)...)
	var changes editList
	for i, step := range steps {
		switch changed, err := editor.Apply(step.Edit); {
		case err != nil:
			return a.inEdit(i, err)
		case changed && listsEdits:
			if err := changes.add(step.given.Key, a.shown(editor.Root, p.kinds)); err != nil {
				return err
			}
		}
	}
	p.warnings = append(p.warnings, editor.Warnings...)
	if a.ReturnDocument && changes.size > largeResult && len(changes.entries) > 1 {
		p.warnings = append(p.warnings, fmt.Sprintf("the result holds the document %d times, in %d MiB. "+
			"If you do not need it, set return_document: false", len(changes.entries), changes.size>>20))
	}
	if listsEdits {
		p.result = changes.pieces()
	} else if a.ReturnDocument {
		err = p.setResult(appendDocument(nil, a.shown(editor.Root, p.kinds)))
	}
	return err
}

// layOverFile gives the data of root, which is the edited content, to a file that keeps its own comments and layout.
func (p *plan) layOverFile(a *args, content *yamldoc.File, root *yamldoc.Node) error {
	file, err := a.parse(p.before)
	if err != nil {
		return err
	}
	candidates := file.Filled()
	doc := document{file, candidates[0]}
	switch {
	case strings.TrimSpace(p.before) == "":
		return nil
	case isGiven(a.Document):
		if doc.index, err = a.pick(file); err != nil {
			return err
		}
	case len(candidates) > 1:
		return fmt.Errorf("content is one document, but the file has %d; set document to the one that it replaces",
			len(candidates))
	}
	if root.IsBlank() && !doc.root().IsBlank() {
		return fmt.Errorf("content is empty; to empty the file, give %q", "{}")
	}
	if err := content.CheckExpansion(); err != nil {
		if p.after = p.before; yamldoc.Equal(doc.root(), root) { // an earlier run wrote it to a new file
			return nil
		}
		return fmt.Errorf("content: %w", err)
	}
	p.after, err = setWhole(doc, root.Detached())
	return err
}

// replaceStream lets content of several documents replace the file, unless that has the same data.
func (p *plan) replaceStream(a *args) error {
	before, err := a.parse(p.before)
	if err != nil {
		return err
	}
	after, err := a.parse(p.after)
	if err == nil && slices.EqualFunc(before.Documents, after.Documents, yamldoc.Equal) {
		p.after = p.before
	}
	return err
}
