package ansible

import (
	"encoding/json"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
)

// jsonString matches a string literal, with the colon that follows a key.
var jsonString = lazy.Regexp(`"(?:[^"\\]|\\.)*"(\s*:)?`)

// mapStrings replaces each string value in JSON text. Keys and layout stay.
func mapStrings(text []byte, change func(string) string) []byte {
	return jsonString().ReplaceAllFunc(text, func(literal []byte) []byte {
		var value string
		if json.Unmarshal(literal, &value) != nil {
			return literal // a key
		}
		if changed := change(value); changed != value {
			return quote(changed)
		}
		return literal
	})
}

func (t *Task) maskJSON(raw json.RawMessage) {
	if raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9' {
		t.Mask(string(raw))
	}
	mapStrings(raw, func(secret string) string {
		t.Mask(secret)
		t.Mask(strings.TrimSpace(secret))
		return secret
	})
}

func (t *Task) masked(text []byte) []byte {
	if len(t.secrets) == 0 {
		return text
	}
	// Longest first, or a secret that begins another would leave the other's tail showing.
	slices.SortFunc(t.secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range t.secrets {
		pairs = append(pairs, secret, "********")
	}
	return mapStrings(text, strings.NewReplacer(pairs...).Replace)
}
