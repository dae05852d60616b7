package program

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/base/safefile"
)

// An environment file is read as systemd reads it, since that is what the program gets: the last assignment wins,
// a backslash continues a line, and a line that begins with "export" or a byte order mark assigns nothing.
var (
	envLine = lazy.Regexp(`(?:[ \t]*[#;][^\r\n]*` + // a comment, or
		`|([^=\r\n]*)=[ \t]*((?:(?:"(?:\\[\s\S]|[^"\\])*"|'[^']*')[ \t]*)*)((?:\\\r?\n|\\.|[^\\\r\n])*)` + // NAME=value, or
		`|[^\r\n]*)(?:\r\n|\r|\n|\\?\z)`) // anything else
	envName       = lazy.Regexp(`^[A-Za-z_]\w*$`)
	quotedPiece   = lazy.Regexp(`"((?:\\[\s\S]|[^"\\])*)"|'([^']*)'`)
	escapeInQuote = lazy.Regexp("\\\\(?:\r?\n|([\"\\\\`$]))")
	escapeOutside = lazy.Regexp(`\\(?:\r?\n|(.))`)
	plainValue    = lazy.Regexp(`^[\w.,:/=@+\[\]-]*$`)
)

// assignment is one NAME=value, and where the value stands in the text.
type assignment struct {
	name, value string
	start, end  int
}

func assignments(text string) (found []assignment) {
	for _, at := range envLine().FindAllStringSubmatchIndex(text, -1) {
		if at[2] < 0 {
			continue
		}
		name, quoted, rest := strings.Trim(text[at[2]:at[3]], " \t"), text[at[4]:at[5]], text[at[6]:at[7]]
		if !envName().MatchString(name) {
			continue
		}
		var value string
		for _, piece := range quotedPiece().FindAllStringSubmatch(quoted, -1) {
			value += escapeInQuote().ReplaceAllString(piece[1], "$1") + piece[2]
		}
		value += escapeOutside().ReplaceAllString(strings.TrimRight(rest, " \t"), "$1")
		found = append(found, assignment{name, value, at[4], at[7]})
	}
	return found
}

// ParseEnvFile returns the variables in the text of an environment file.
func ParseEnvFile(text string) map[string]string {
	variables := map[string]string{}
	for _, one := range assignments(text) {
		variables[one.name] = one.value
	}
	return variables
}

// EditEnvFile returns the text with these variables. Every other byte stays, and so does a value that is right.
func EditEnvFile(text string, wanted map[string]string) string {
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		same := slices.DeleteFunc(assignments(text), func(one assignment) bool { return one.name != name })
		if len(same) == 0 {
			if text != "" && !strings.HasSuffix(text, "\n") {
				text += newline
			}
			text += name + "=" + quote(wanted[name]) + newline
		} else if last := same[len(same)-1]; last.value != wanted[name] {
			text = text[:last.start] + quote(wanted[name]) + text[last.end:]
		}
	}
	return text
}

func quote(value string) string {
	if plainValue().MatchString(value) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", "$", `\$`).Replace(value) + `"`
}

// WriteEnvFile puts variables into an environment file, which is made if it is missing.
func WriteEnvFile(path string, wanted map[string]string) (changed bool, err error) {
	unlock, err := safefile.Lock(path)
	if err != nil {
		return false, err
	}
	defer unlock()
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	after := EditEnvFile(string(before), wanted)
	if after == string(before) {
		return false, nil
	}
	written := ParseEnvFile(after)
	for name, value := range wanted {
		if written[name] != value {
			return false, fmt.Errorf("%s ends inside a line that is continued: finish that line", path)
		}
	}
	return true, safefile.Write(path, []byte(after), safefile.Options{NewMode: 0o640})
}

var ignoredLine = lazy.Regexp(`(?m)^(?:(\x{FEFF})|\x{FEFF}?[ \t]*export[ \t]+)([A-Za-z_]\w*)[ \t]*=`)

// IgnoredIn returns the variables that a file seems to set, and that systemd does not take from it, with the reason.
func IgnoredIn(path, text string) map[string]string {
	ignored := map[string]string{}
	for _, line := range ignoredLine().FindAllStringSubmatch(text, -1) {
		cause := "`export`"
		if line[1] != "" {
			cause = "a byte order mark"
		}
		ignored[line[2]] = fmt.Sprintf("%s has %s before %s, and systemd skips such a line: take that out",
			path, cause, line[2])
	}
	return ignored
}
