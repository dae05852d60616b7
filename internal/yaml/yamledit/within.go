package yamledit

import (
	"fmt"
	"path"
	"strings"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
	"keelson/internal/yaml/yamlsplice"
)

// editWithin makes the edit to the text in the string n, and returns the string that should replace n.
// The text is parsed once for any number of edits, and [Editor.Text] checks what the last one has made of it.
func (w *walk) editWithin(n *yamldoc.Node) (*yamldoc.Node, error) {
	edited := n
	err := w.editor.openWithin(n, w.Path, func(inner *Editor) error {
		changed, err := inner.Apply(*w.inner)
		if !changed {
			w.editor.opened[n] = inner
			return err
		}
		if text := yamlsplice.Draft(inner.file, inner.document, inner.Root); text != n.Text {
			draft := &yamldoc.Node{Kind: yamldoc.String, Text: text, Tag: n.Tag, Style: n.Style, KeepsStyle: true}
			edited = inPlaceOf(n, draft)
		}
		delete(w.editor.opened, n)
		w.editor.opened[edited] = inner
		return nil
	})
	return edited, err
}

// readWithin is [Editor.Read] for the text in each string that the target's Within leads to.
func (e *Editor) readWithin(target Target) (*yamldoc.Node, error) {
	texts, err := e.findTexts(target.Within, true)
	if err != nil {
		return nil, err
	}
	var values []*yamldoc.Node
	for _, text := range texts {
		err := e.openWithin(text, target.Within, func(inner *Editor) error {
			value, err := inner.Read(Target{Path: target.Path, MustExist: target.MustExist, Flag: target.Flag})
			if value != nil {
				values = append(values, value)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return gather(target.Within, values), nil
}

// findTexts returns what within leads to. That is never created.
func (e *Editor) findTexts(within yamlpath.Path, mustExist bool) ([]*yamldoc.Node, error) {
	found, err := e.survey(Target{Path: within, MustExist: mustExist}, false)
	if err != nil {
		return nil, fmt.Errorf("within: %w", err)
	}
	return found.values, nil
}

// openWithin calls use with an editor of the text in the string n, and passes on its warnings and errors.
func (e *Editor) openWithin(n *yamldoc.Node, where yamlpath.Path, use func(inner *Editor) error) error {
	if n.Kind != yamldoc.String {
		return fmt.Errorf("within needs a string that holds YAML or JSON, but %s is %s; name it in key instead",
			where, n.Kind)
	}
	inner := e.opened[n]
	if inner == nil {
		file, err := parseWithin(n.Text, where[len(where)-1].Key)
		if err != nil {
			return fmt.Errorf("within %s: %w", where, err)
		}
		filled := file.Filled()
		if len(filled) > 1 {
			e.warnf("within %s: there are %d documents, and the first was used", where, len(filled))
		}
		inner = New(file, filled[0])
	}
	err := use(inner)
	for _, warning := range inner.Warnings {
		e.warnf("within %s: %s", where, warning)
	}
	if err != nil {
		return fmt.Errorf("within %s: %w", where, err)
	}
	return nil
}

// parseWithin lets the key's name tell YAML from JSON where the text is too empty to show it.
func parseWithin(text, name string) (*yamldoc.File, error) {
	if strings.Trim(text, "{}[] \r\n") == "" {
		switch path.Ext(name) {
		case ".json":
			return yamldoc.ParseJSON(text)
		case ".yml", ".yaml":
			return yamldoc.ParseYAML(text)
		}
	}
	return yamldoc.Parse(text)
}
