package etcdhost

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"keelson/internal/lazy"
	"keelson/internal/safefile"
)

// An environment file is read as systemd reads it, since that is what etcd gets: the last assignment wins,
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

// ParseEnvFile returns the settings in the text of an environment file.
func ParseEnvFile(text string) Settings {
	settings := Settings{}
	for _, one := range assignments(text) {
		settings[one.name] = one.value
	}
	return settings
}

// EditEnvFile returns the text with these settings. Every other byte stays, and so does a setting that is right.
func EditEnvFile(text string, wanted Settings) string {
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

// WriteSettings puts settings into the unit's environment file, which is made if it is missing.
func (u Unit) WriteSettings(wanted Settings) (changed bool, err error) {
	unlock, err := safefile.Lock(u.EnvFile)
	if err != nil {
		return false, err
	}
	defer unlock()
	before, err := os.ReadFile(u.EnvFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	after := EditEnvFile(string(before), wanted)
	if after == string(before) {
		return false, nil
	}
	if len(ParseEnvFile(after).Lacks(wanted)) > 0 {
		return false, fmt.Errorf("%s ends inside a line that is continued: finish that line", u.EnvFile)
	}
	return true, safefile.Write(u.EnvFile, []byte(after), safefile.Options{NewMode: 0o640})
}
