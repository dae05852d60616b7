package program

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/system/service"
)

// UnitCommand is a [Command] of systemd's, with the files that it comes from.
type UnitCommand struct {
	Command
	EnvFiles []string          // in the order in which they are read, with any that is missing
	Ignored  map[string]string // by variable: why the line that seems to set it does not
	Script   string            // its text, if the program is a script, which may add settings of its own
}

var variableInWord = lazy.Regexp(`\$\$|\$\{\w+\}`)

// OfUnit returns how systemd starts a unit's program, which takes only flags.
func OfUnit(name string, unit service.Unit) (*UnitCommand, error) {
	found := &UnitCommand{Ignored: map[string]string{}}
	found.Command = Command{Source: "the unit " + unit.Name, Env: map[string]string{}, Dir: unit.Dir}
	maps.Copy(found.Env, unit.Environment)
	for _, pattern := range unit.EnvFiles {
		paths, _ := filepath.Glob(pattern) // what is no pattern stands for itself
		if len(paths) == 0 && !strings.ContainsAny(pattern, "*?[") {
			paths = []string{pattern}
		}
		for _, path := range paths {
			found.EnvFiles = append(found.EnvFiles, path)
			text, err := os.ReadFile(path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			maps.Copy(found.Env, ParseEnvFile(string(text)))
			maps.Copy(found.Ignored, IgnoredIn(path, string(text)))
		}
	}
	if len(unit.Commands) != 1 {
		return nil, fmt.Errorf("%s has %d lines of ExecStart, so its flags cannot be read: give it one",
			found.Source, len(unit.Commands))
	}
	if unit.Root != "" {
		return nil, fmt.Errorf("%s has %s for its root, so its paths cannot be followed", found.Source, unit.Root)
	}
	for _, bind := range unit.Binds {
		if _, err := os.Stat(bind.From); err == nil || !bind.IsOptional {
			found.Mounts = append(found.Mounts, Mount{Path: bind.To, HostPath: bind.From})
		}
	}
	words := found.expand(unit.Commands[0])
	found.Script = readScript(words[0])
	if len(words) == 1 { // whatever it is called, it has only its environment to go by
		return found, nil
	}
	var err error
	found.Flags, err = flagsOf(name, words, found.Source)
	return found, err
}

// expand follows systemd.service(5): $NAME as a word of its own is split, and ${NAME} is not.
func (u *UnitCommand) expand(given []string) []string {
	words := []string{given[0]}
	for _, word := range given[1:] {
		if name, isVariable := strings.CutPrefix(word, "$"); isVariable && envName().MatchString(name) {
			words = append(words, service.SplitWords(u.Env[name])...)
			continue
		}
		words = append(words, variableInWord().ReplaceAllStringFunc(word, func(found string) string {
			if found == "$$" {
				return "$"
			}
			return u.Env[found[2:len(found)-1]]
		}))
	}
	return words
}

func readScript(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text := bufio.NewReader(file)
	if start, _ := text.Peek(2); string(start) != "#!" {
		return ""
	}
	script, _ := io.ReadAll(io.LimitReader(text, 1<<20))
	return string(script)
}
