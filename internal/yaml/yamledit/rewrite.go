package yamledit

import (
	"keelson/internal/yaml/yamldoc"
)

// Rewrite edits a text's first document, and returns a text in which only the bytes of the edited values differ.
func Rewrite(text string, editsFor func(root *yamldoc.Node) []Edit) (string, error) {
	file, err := yamldoc.Parse(text)
	if err != nil {
		return "", err
	}
	editor := New(file, 0)
	for _, edit := range editsFor(editor.Root) {
		if _, err := editor.Apply(edit); err != nil {
			return "", err
		}
	}
	return editor.Text()
}
