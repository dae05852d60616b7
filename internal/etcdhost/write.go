package etcdhost

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"keelson/internal/program"
	"keelson/internal/safefile"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

// writing is some settings, each sorted into the place from which etcd would take it.
type writing struct {
	texts     map[string]string // the new text of a configuration file, or of a unit's files, by path
	envFile   string
	variables Settings
}

// WriteSettings puts each setting where etcd's next start takes it from, and reads them all again to be sure.
func (m Machine) WriteSettings(ctx context.Context, wanted Settings) (changed bool, err error) {
	setup, err := m.Read(ctx)
	lacking := setup.Settings.Lacks(wanted)
	if err != nil || len(lacking) == 0 {
		return false, err
	}
	work, err := m.planWriting(setup, lacking)
	if err != nil {
		return false, err
	}
	for path, text := range work.texts {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return true, err
		}
		if err := safefile.Write(path, []byte(text), safefile.Options{NewMode: 0o644}); err != nil {
			return true, err
		}
	}
	if len(work.variables) > 0 {
		if _, err := program.WriteEnvFile(work.envFile, work.variables); err != nil {
			return len(work.texts) > 0, err
		}
	}
	if setup.unit != nil && setup.configFile == "" && len(work.texts) > 0 {
		if err := m.Services.Reload(ctx); err != nil {
			return true, err
		}
	}
	if setup, err = m.Read(ctx); err != nil {
		return true, err
	}
	if left := setup.Settings.Lacks(wanted); len(left) > 0 {
		return true, fmt.Errorf("something overrides %s in %s: set it there yourself, and run again",
			strings.Join(slices.Sorted(maps.Keys(left)), ", "), setup.Source)
	}
	return true, nil
}

func (m Machine) planWriting(setup Setup, lacking Settings) (writing, error) {
	work := writing{texts: map[string]string{}, variables: lacking.With(nil)}
	switch {
	case len(lacking) == 0:
		return work, nil
	case setup.InPod:
		return work, fmt.Errorf("%s is a static pod's manifest, whose settings we do not change", setup.Source)
	case setup.configFile != "" && setup.Settings == nil:
		return work, fmt.Errorf("etcd is to read %s, which is missing or empty: writing that is the installer's job",
			setup.configFile)
	case setup.configFile != "":
		text, err := editConfigFile(setup.configFile, lacking)
		return writing{texts: map[string]string{setup.configFile: text}}, err
	}
	for name, value := range lacking {
		// etcd refuses to start with a flag and its variable both.
		if len(setup.flags.Named(flagOf(name))) > 0 {
			delete(work.variables, name)
			if err := work.editFlag(setup, flagOf(name), value); err != nil {
				return work, err
			}
		}
	}
	switch {
	case len(setup.envFiles) > 0: // the last wins over the others, and over Environment=
		work.envFile = setup.lastEnvFile()
	case len(work.variables) > 0:
		dropIns := filepath.Join(m.UnitsDir, m.Name+".service.d")
		work.envFile = filepath.Join(dropIns, "keelson.env")
		// Drop-ins are read by their names' order, and an earlier list of files may be emptied by a later one.
		work.texts[filepath.Join(dropIns, "zz-keelson.conf")] = "[Service]\nEnvironmentFile=-" + work.envFile + "\n"
	}
	return work, nil
}

// lastEnvFile passes over a missing file after one that exists, so that no new file shadows the user's.
func (s Setup) lastEnvFile() string {
	for _, path := range slices.Backward(s.envFiles) {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return s.envFiles[0]
}

// editFlag changes a flag's value where it is last spelled out: in the unit's files, or else in a variable of its
// environment files, such as Debian's DAEMON_ARGS.
func (w writing) editFlag(setup Setup, flag, value string) error {
	const space, word = `(?:[ \t]|\\\r?\n)+`, `"[^"\n]*"|'[^'\n]*'|[^\s"'\\]+`
	const beforeIt = `(?m)^[ \t]*(?:[^#;\s][^\n]*?[ \t"'=]|["'])??` // on a line that is no comment
	pattern := regexp.MustCompile(beforeIt + `--?` + flag + `(?:=|` + space + `)(` + word + `)`)
	if strings.ContainsAny(value, " \t\n\"'\\%$") {
		return fmt.Errorf("--%s is to be %q, which a unit would read otherwise: set it in %s yourself",
			flag, value, setup.Source)
	}
	for _, path := range slices.Backward(slices.Concat(setup.envFiles, setup.unit.Files)) {
		text, isEdited := w.texts[path]
		if !isEdited {
			onDisk, err := os.ReadFile(path)
			if text = string(onDisk); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		if all := pattern.FindAllStringSubmatchIndex(text, -1); all != nil {
			last := all[len(all)-1]
			w.texts[path] = text[:last[2]] + value + text[last[3]:]
			return nil
		}
	}
	return fmt.Errorf("%s gets --%s in a way that we cannot change: write it out with its value, or move it to the "+
		"environment as %s", setup.Source, flag, SettingOf(flag))
}

// editConfigFile returns the file's new text. We set only names and URLs, which are at its top.
func editConfigFile(path string, wanted Settings) (string, error) {
	before, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	var edits []yamledit.Edit
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		key := yamlpath.Path{{Key: flagOf(name)}}
		edits = append(edits, yamledit.Edit{Path: key, Value: yamldoc.NewString(wanted[name])})
	}
	text, err := yamledit.Rewrite(string(before), func(*yamldoc.Node) []yamledit.Edit { return edits })
	if err != nil {
		return "", fmt.Errorf("cannot edit %s: %w", path, err)
	}
	return text, nil
}
