package safefile

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"keelson/internal/base/lazy"
)

// Mode is a mode as chmod takes it: octal, as "0640", or symbolic, as "u=rw,g+r". Empty changes nothing.
type Mode string

var (
	validMode  = lazy.Regexp(`^(0*[0-7]{1,4}|[ugoa]*([-+=][rwxXstugo]*)+(,[ugoa]*([-+=][rwxXstugo]*)+)*|)$`)
	modeAction = lazy.Regexp(`[-+=][^-+=]*`)
)

// UnmarshalJSON takes a number too, since YAML turns an unquoted 0640 into 416.
func (m *Mode) UnmarshalJSON(raw []byte) error {
	text := string(raw)
	if number, err := strconv.ParseUint(text, 10, 32); err == nil {
		text = fmt.Sprintf("%04o", number)
	} else if json.Unmarshal(raw, &text) == nil {
		text = strings.TrimPrefix(text, "0o")
	}
	if !validMode().MatchString(text) {
		return fmt.Errorf(`%s is no mode: write it in octal, as "0640", or as u=rw,g=r`, raw)
	}
	*m = Mode(text)
	return nil
}

// Apply returns what the permission bits become.
func (m Mode) Apply(bits uint32, isDir bool) uint32 {
	if octal, err := strconv.ParseUint(string(m), 8, 32); err == nil {
		return uint32(octal)
	}
	for clause := range strings.FieldsFuncSeq(string(m), func(r rune) bool { return r == ',' }) {
		var who uint32
		for _, letter := range clause[:strings.IndexAny(clause, "-+=")] {
			who |= map[rune]uint32{'u': 0o4700, 'g': 0o2070, 'o': 0o1007, 'a': 0o7777}[letter]
		}
		if who == 0 {
			who = 0o7777
		}
		for _, action := range modeAction().FindAllString(clause, -1) {
			meaning := map[rune]uint32{
				'r': 0o444, 'w': 0o222, 'x': 0o111, 's': 0o6000, 't': 0o1000,
				'u': bits >> 6 & 7 * 0o111, 'g': bits >> 3 & 7 * 0o111, 'o': bits & 7 * 0o111,
			}
			if isDir || bits&0o111 != 0 {
				meaning['X'] = 0o111
			}
			var named uint32
			for _, letter := range action[1:] {
				named |= meaning[letter] & who
			}
			switch action[0] {
			case '+':
				bits |= named
			case '-':
				bits &^= named
			default:
				bits = bits&^who | named
			}
		}
	}
	return bits
}
