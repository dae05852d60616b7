package ansible

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"keelson/internal/base/lazy"
)

// Python writes Infinity, -Infinity and NaN, which JSON does not have. They reach a raw
// argument as these numbers, whose exponent is one that Python never writes.
const (
	Infinity         = "1e999999"
	NegativeInfinity = "-" + Infinity
	NotANumber       = "0e999999"
)

var stringOrNonFinite = lazy.Regexp(`"(?:[^"\\]|\\.)*"|Infinity|NaN`)

// withJSONNumbers makes valid JSON of what Python wrote.
func withJSONNumbers(text []byte) []byte {
	if !bytes.Contains(text, []byte("Infinity")) && !bytes.Contains(text, []byte("NaN")) {
		return text
	}
	return stringOrNonFinite().ReplaceAllFunc(text, func(token []byte) []byte {
		switch string(token) {
		case "Infinity":
			return []byte(Infinity)
		case "NaN":
			return []byte(NotANumber)
		}
		return token
	})
}

var errNotUTF8 = errors.New("an argument holds a byte that is not UTF-8: convert its source, for example with iconv")

// surrogates matches a pair of surrogate escapes, or one alone. It matches \\ too, in order to step over it.
var surrogates = lazy.Regexp(`(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..`)

// isUTF8 reports whether JSON text decodes without loss. Python sends a byte that
// it could not decode as a lone surrogate, such as \udce9, which Go would turn into U+FFFD.
func isUTF8(text []byte) bool {
	if bytes.Contains(text, []byte(`\ud`)) || bytes.Contains(text, []byte(`\uD`)) {
		for _, escape := range surrogates().FindAll(text, -1) {
			if len(escape) == len(`\udce9`) {
				return false
			}
		}
	}
	return utf8.Valid(text)
}
