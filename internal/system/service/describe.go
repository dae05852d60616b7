package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"keelson/internal/base/lazy"
)

// ErrNoUnit means that the host has no such unit, or no systemd.
var ErrNoUnit = errors.New("there is no such unit")

// Unit is what systemd has loaded of a unit and its drop-ins, with specifiers such as %H filled in.
type Unit struct {
	Name        string
	Files       []string   // its own, and then its drop-ins
	Commands    [][]string // the words of each ExecStart
	Environment map[string]string
	EnvFiles    []string // paths or patterns
	Dir         string
	Binds       []Bind
	Root        string // the folder or image that it has for /
	IsOutdated  bool   // its files have changed since systemd read them

	IsEnabled, IsRunning bool // as [Manager.IsEnabled] and [Manager.IsRunning] say
}

// Bind is a path of the host that a unit has at another.
type Bind struct {
	From, To   string
	IsOptional bool // it is left out when From is missing
}

var (
	// systemctl joins a command's words with spaces, so a word that has one comes back as two.
	shownCommand = lazy.Regexp(`^\{ path=(.+?) ; argv\[\]=\S*(.*?) ; ignore_errors=`)
	shownEnvFile = lazy.Regexp(`^(.+) \(ignore_errors=\w+\)$`)
	nextBind     = lazy.Regexp(` (-?/)`)
)

// Describe implements [Manager].
func (Systemd) Describe(ctx context.Context, unit string) (Unit, error) {
	if _, err := os.Stat("/run/systemd/system"); err != nil { // the test of sd_booted(3)
		return Unit{}, ErrNoUnit
	}
	shown, err := systemctl(ctx, "show", "--property=LoadState,FragmentPath,DropInPaths,NeedDaemonReload,"+
		"UnitFileState,ActiveState,ExecStart,Environment,EnvironmentFiles,WorkingDirectory,"+
		"BindPaths,BindReadOnlyPaths,RootDirectory,RootImage", unit)
	if err != nil {
		return Unit{}, fmt.Errorf("cannot read the unit %s: %w", unit, err)
	}
	return parseShown(unit, shown)
}

func parseShown(name, shown string) (Unit, error) {
	unit := Unit{Name: name, Environment: map[string]string{}}
	for line := range strings.Lines(shown) {
		switch property, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); property {
		case "LoadState":
			if err := checkLoaded(name, value); err != nil {
				return Unit{}, err
			}
		case "FragmentPath":
			unit.Files = append([]string{value}, unit.Files...)
		case "DropInPaths":
			unit.Files = append(unit.Files, SplitWords(value)...)
		case "UnitFileState":
			unit.IsEnabled = startsAtBoot(value)
		case "ActiveState":
			unit.IsRunning = isUp(value)
		case "NeedDaemonReload":
			unit.IsOutdated = value == "yes"
		case "WorkingDirectory":
			unit.Dir = strings.TrimLeft(value, "!-")
		case "RootDirectory", "RootImage":
			unit.Root += value
		case "BindPaths", "BindReadOnlyPaths":
			for bind := range strings.Lines(nextBind().ReplaceAllString(value, "\n$1")) {
				from, rest, _ := strings.Cut(strings.TrimSpace(bind), ":")
				to, _, _ := strings.Cut(rest, ":")
				from, isOptional := strings.CutPrefix(from, "-")
				unit.Binds = append(unit.Binds, Bind{from, to, isOptional})
			}
		case "ExecStart":
			if found := shownCommand().FindStringSubmatch(value); found != nil {
				unit.Commands = append(unit.Commands, append([]string{found[1]}, strings.Fields(found[2])...))
			}
		case "EnvironmentFiles", "EnvironmentFile": // older versions show the second
			if found := shownEnvFile().FindStringSubmatch(value); found != nil {
				unit.EnvFiles = append(unit.EnvFiles, found[1])
			}
		case "Environment":
			for _, assignment := range SplitWords(value) {
				variable, text, _ := strings.Cut(assignment, "=")
				unit.Environment[variable] = text
			}
		}
	}
	return unit, nil
}

func checkLoaded(unit, state string) error {
	switch state {
	case "loaded":
		return nil
	case "not-found":
		return ErrNoUnit
	case "masked":
		return maskedError(unit)
	}
	return fmt.Errorf("systemd could not load the unit %s (%s): see `systemctl status %[1]s`", unit, state)
}

var (
	word      = lazy.Regexp(`(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\])+`)
	wordPiece = lazy.Regexp(`"((?:\\.|[^"\\])*)"|'([^']*)'|\\(.)`)
	escaped   = lazy.Regexp(`\\(.)`)
)

// SplitWords splits a text at its spaces as systemd does, which honours quotes and backslashes.
func SplitWords(text string) []string {
	words := word().FindAllString(text, -1)
	for i := range words {
		words[i] = wordPiece().ReplaceAllStringFunc(words[i], func(piece string) string {
			parts := wordPiece().FindStringSubmatch(piece)
			return escaped().ReplaceAllString(parts[1], "$1") + parts[2] + parts[3]
		})
	}
	return words
}

// Reload implements [Manager].
func (Systemd) Reload(ctx context.Context) error {
	if _, err := systemctl(ctx, "daemon-reload"); err != nil {
		return fmt.Errorf("systemd did not read its units again: %w", err)
	}
	return nil
}
