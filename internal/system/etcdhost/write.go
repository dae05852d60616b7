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

	"keelson/internal/base/safefile"
	"keelson/internal/system/program"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

// writing is some settings, each sorted into the place from which etcd would take it.
type writing struct {
	texts     map[string]string   // the new text of a configuration file, or of a unit's files, by path
	variables map[string]Settings // by environment file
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
		if err := safefile.WriteWithDir(path, []byte(text), 0o755, safefile.Options{NewMode: 0o644}); err != nil {
			return true, err
		}
	}
	for path, variables := range work.variables {
		if _, err := program.WriteEnvFile(path, variables); err != nil {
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
	work := writing{texts: map[string]string{}, variables: map[string]Settings{}}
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
			if err := work.editFlag(setup, flagOf(name), value); err != nil {
				return work, err
			}
			continue
		}
		path := m.envFileFor(setup, name)
		if path == "" {
			dropIns := filepath.Join(m.UnitsDir, m.Name+".service.d")
			path = filepath.Join(dropIns, "keelson.env")
			// Drop-ins are read by their names' order, and an earlier list of files may be emptied by a later one.
			work.texts[filepath.Join(dropIns, "zz-keelson.conf")] = "[Service]\nEnvironmentFile=-" + path + "\n"
		}
		work.variables[path] = work.variables[path].With(Settings{name: value})
	}
	return work, nil
}

// envFileFor returns the last file that sets a variable, or else the unit's own, or nothing. Another of its files,
// such as one for a proxy, may be read by other units too.
func (m Machine) envFileFor(setup Setup, name string) string {
	for _, path := range slices.Backward(setup.envFiles) {
		text, _ := os.ReadFile(path) // it was read with the settings, or is missing
		if _, isSet := program.ParseEnvFile(string(text))[name]; isSet {
			return path
		}
	}
	if slices.Contains(setup.envFiles, m.EnvFile) {
		return m.EnvFile
	}
	for _, path := range setup.envFiles {
		if stem, _, _ := strings.Cut(filepath.Base(path), "."); stem == m.Name || stem == "keelson" {
			return path
		}
	}
	return ""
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
