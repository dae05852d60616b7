// Package journal reads and writes the small JSON files in which a run leaves word for a later one.
package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"keelson/internal/base/safefile"
)

// Read returns nil when there is no file. The advice says what to do about one that is not valid.
func Read[Content any](path string, isValid func(Content) bool, advice string) (*Content, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var content Content
	if json.Unmarshal(text, &content) != nil || !isValid(content) {
		return nil, fmt.Errorf("%s is damaged, or of a later release: %s", path, advice)
	}
	return &content, nil
}

// Write replaces the file in one piece. Only its owner may read a new one.
func Write(path string, content any) error {
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return safefile.Write(path, text, safefile.Options{NewMode: 0o600})
}
