package yamlsplice

import "keelson/internal/yaml/yamldoc"

// Unverified returns what Splice made of the first document, to show when that was refused.
func Unverified(file *yamldoc.File, root *yamldoc.Node) string {
	s := newSplicer(file)
	s.node(file.Documents[0], root, place{indent: -1})
	return s.finish()
}
