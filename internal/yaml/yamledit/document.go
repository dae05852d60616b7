package yamledit

import (
	"errors"
	"fmt"
	"slices"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamlpath"
)

// ErrNoDocument says that a file lacks the one that is named.
var ErrNoDocument = errors.New("no document")

// Document returns the index of the document that selector names: by an index
// from 0, or by a map from paths to the values that it must have there.
func Document(file *yamldoc.File, selector *yamldoc.Node, separator string) (int, error) {
	all := &yamldoc.Node{Kind: yamldoc.List, Items: file.Documents}
	if selector.Kind == yamldoc.Int {
		var index int
		_, err := fmt.Sscan(selector.Canonical(), &index)
		if at, inside := position(index, all); err == nil && inside {
			return at, nil
		}
		return 0, fmt.Errorf("there is %w %s: they count from 0, and the last is %d",
			ErrNoDocument, selector.Text, len(file.Documents)-1)
	}
	if selector.Kind != yamldoc.Map {
		return 0, fmt.Errorf("document must be an index or a map of fields, not %s", selector.Kind)
	}
	var found []int
	for i, root := range file.Documents {
		ok, err := hasFields(root, selector, separator)
		if err != nil {
			return 0, fmt.Errorf("document %d: %w", i, err)
		}
		if ok {
			found = append(found, i)
		}
	}
	switch len(found) {
	case 0:
		return 0, fmt.Errorf("%w matches %s", ErrNoDocument, selector.AppendJSON(nil))
	case 1:
		return found[0], nil
	}
	return 0, fmt.Errorf("documents %d and %d both match %s; add a field that tells them apart",
		found[0], found[1], selector.AppendJSON(nil))
}

// hasFields reports whether root has all the fields. One that cannot be read, such as
// a duplicated key, is an error only if no other field rules the document out.
func hasFields(root, fields *yamldoc.Node, separator string) (ok bool, ambiguous error) {
	for pair := range slices.Chunk(fields.Items, 2) {
		path, err := yamlpath.Parse(pair[0].Name(), separator)
		if err != nil {
			return false, err
		}
		if value, err := Get(root, path); err != nil {
			ambiguous = err
		} else if value == nil || !contains(value, pair[1]) {
			return false, nil
		}
	}
	return ambiguous == nil, ambiguous
}

// contains lets {metadata: {name: web}} match a document with more metadata, and "80" match 80.
func contains(value, want *yamldoc.Node) bool {
	if value.Kind != yamldoc.Map || want.Kind != yamldoc.Map {
		return yamldoc.Equal(value, want) || !value.IsCollection() && !want.IsCollection() && value.Text == want.Text
	}
	for pair := range slices.Chunk(want.Items, 2) {
		if field, _ := Get(value, yamlpath.Path{{Key: pair[0].Name()}}); field == nil || !contains(field, pair[1]) {
			return false
		}
	}
	return true
}
