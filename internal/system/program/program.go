// Package program reads a program's flags, environment and paths as its supervisor would start it.
//
// A supervisor is kubelet, for a static pod ([ReadManifest]), or systemd, for a unit ([OfUnit]). Either gives a
// [Command]. What cannot be read without running something, such as a line of shell, is refused by name, since a flag
// that we overlook may be the one that a guard asks for.
package program

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Command is a program as it would be started.
type Command struct {
	Source string // a manifest's path, or "the unit NAME"
	Flags  Flags
	Env    map[string]string
	Dir    string  // where it starts
	Mounts []Mount // a pod's volumes, or a unit's BindPaths
}

// Flag is one flag, however it was spelled.
type Flag struct {
	Name  string // with no dash before it, and with dashes for underscores, as Kubernetes takes either
	Value string // "true" for a bare one

	// The flag stands in the words from First to Last, and Lead is what the last has before the value.
	First, Last int
	Lead        string
}

// Flags are in the order of the command line.
type Flags []Flag

// Get returns a flag's value, or nothing. Of several, the last counts.
func (f Flags) Get(name string) string {
	if all := f.Named(name); len(all) > 0 {
		return all[len(all)-1].Value
	}
	return ""
}

// List returns the items of a flag that takes a list. Those of several add up.
func (f Flags) List(name string) (items []string) {
	for _, flag := range f.Named(name) {
		for item := range strings.SplitSeq(flag.Value, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

// Named returns each time that a flag is given.
func (f Flags) Named(name string) Flags {
	return slices.DeleteFunc(slices.Clone(f), func(flag Flag) bool { return flag.Name != name })
}

// ParseFlags reads the words from an index on. It also returns the indexes of those that belong to no flag.
//
// It need not know which flags are boolean. None of the programs that we read takes a word that is no flag,
// so in a command that starts at all, a word after a flag is its value.
func ParseFlags(words []string, from int) (flags Flags, strays []int) {
	for i := from; i < len(words); i++ {
		if !isFlag(words[i]) {
			strays = append(strays, i)
			continue
		}
		spelled, value, hasValue := strings.Cut(words[i], "=")
		flag := Flag{Name: strings.ReplaceAll(strings.TrimLeft(spelled, "-"), "_", "-"), First: i}
		switch {
		case hasValue:
			flag.Value, flag.Lead = value, spelled+"="
		case i+1 < len(words) && !isFlag(words[i+1]):
			i++
			flag.Value = words[i]
		default:
			flag.Value, flag.Lead = "true", spelled+"="
		}
		flag.Last = i
		flags = append(flags, flag)
	}
	return flags, strays
}

// isFlag leaves out "-", which stands for standard output, and a negative number.
func isFlag(word string) bool {
	if !strings.HasPrefix(word, "-") || strings.TrimLeft(word, "-") == "" {
		return false
	}
	_, notNumber := strconv.Atoi(word[1:2])
	return notNumber != nil
}

// launchers start the rest of their command line as it is.
var launchers = []string{"go-runner", "nice", "ionice", "chrt", "taskset", "numactl"}

// flagsOf finds a program in a command line, and reads what follows it. An error quotes no word but the first,
// since any other may be secret.
func flagsOf(name string, words []string, source string) (Flags, error) {
	isProgram := func(word string) bool { return strings.HasPrefix(filepath.Base(word), name) }
	start := slices.IndexFunc(words, isProgram)
	if first := filepath.Base(words[0]); start != 0 && (start < 0 || !slices.Contains(launchers, first)) {
		return nil, fmt.Errorf("%s starts %s through %s, so its flags cannot be read: have it run %[2]s itself",
			source, name, first)
	}
	return onlyFlags(name, words, start+1, source)
}

func onlyFlags(name string, words []string, from int, source string) (Flags, error) {
	flags, strays := ParseFlags(words, from)
	if len(strays) > 0 {
		return nil, fmt.Errorf("word %d of the command in %s is no flag and no flag's value, so %s would not start: "+
			"correct it", strays[0]+1, source, name)
	}
	for _, flag := range flags {
		if strings.ContainsAny(flag.Name, " \t\n") {
			return nil, fmt.Errorf("%s has --%s and its value in one word, so %s would not start: put = between them",
				source, strings.Fields(flag.Name)[0], name)
		}
	}
	return flags, nil
}

// Mount is a volume, as one container has it.
type Mount struct {
	Path     string // in the container
	HostPath string // empty for a volume that is not the host's
	Type     string // the hostPath's, such as DirectoryOrCreate; often empty
}

// OnHost returns where the host has what the program finds at a path, and whether a mount says so.
// A path that no mount covers comes back as it is, and one in a volume that is not the host's comes back empty.
func (c *Command) OnHost(path string) (hostPath string, isMounted bool) {
	if path == "" {
		return "", false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join("/", c.Dir, path)
	}
	path, deepest := filepath.Clean(path), -1
	hostPath = path
	for _, mount := range c.Mounts {
		inside, err := filepath.Rel(mount.Path, path)
		if err != nil || !filepath.IsLocal(inside) || len(mount.Path) < deepest {
			continue
		}
		deepest, hostPath, isMounted = len(mount.Path), "", mount.HostPath != ""
		if isMounted {
			hostPath = filepath.Join(mount.HostPath, inside)
		}
	}
	return hostPath, isMounted
}

// File returns where the host has the file that a flag names, or nothing.
func (c *Command) File(flag string) string {
	path, _ := c.OnHost(c.Flags.Get(flag))
	return path
}
