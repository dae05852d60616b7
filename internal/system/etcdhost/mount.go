package etcdhost

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/process"
	"keelson/internal/base/safefile"
)

// Unmounted is a disk that should be under a member's data, and is not.
type Unmounted struct {
	Problem string
	Command string // mounts it
}

// MountTables are the files that say what is to be mounted, and what is.
type MountTables struct{ Fstab, Mounted string }

// plannedMount is a line of fstab, or a mount unit.
type plannedMount struct {
	point, source, command string
	isManual               bool // no boot mounts it
}

// FindUnmounted returns nil unless the member's directories are to be on a disk that is not mounted. They then look
// empty, or hold what etcd has written to the disk below.
func (m Machine) FindUnmounted(settings Settings) *Unmounted {
	var mounted []string
	for _, fields := range readMountTable(m.Mounts.Mounted) {
		mounted = append(mounted, fields[1])
	}
	if mounted == nil { // nothing can be told without /proc
		return nil
	}
	data, _ := settings.ReadData() // what cannot be read is reported by whoever needs it
	for _, dir := range []string{settings[DataDir], settings[WALDir]} {
		for _, planned := range m.plannedMounts() {
			point := followLinks(planned.point)
			isUnder := dir != "" && strings.HasPrefix(followLinks(dir)+"/", point+"/")
			if isUnder && !slices.Contains(mounted, point) && (!planned.isManual || !data.HoldsAnything) {
				return &Unmounted{Command: planned.command, Problem: fmt.Sprintf(
					"%s is on the disk that %s has for %s, and that is not mounted", dir, planned.source, planned.point)}
			}
		}
	}
	return nil
}

// Err says what to do about it.
func (u *Unmounted) Err() error {
	return fmt.Errorf("%s, so the member's data may be there. Stop etcd, run `%s`, and start it. If the disk is gone "+
		"for good, mount another there, or take that entry out", u.Problem, u.Command)
}

func (m Machine) plannedMounts() (planned []plannedMount) {
	for _, fields := range readMountTable(m.Mounts.Fstab) {
		if filepath.IsAbs(fields[1]) {
			isManual := len(fields) > 3 && slices.Contains(strings.Split(fields[3], ","), "noauto")
			planned = append(planned, plannedMount{fields[1], m.Mounts.Fstab, "mount " + process.Quote(fields[1]), isManual})
		}
	}
	units, _ := safefile.List(m.UnitsDir, "", ".mount") // a host without systemd has none
	for _, path := range units {
		text, _ := os.ReadFile(path) // a masked one is empty
		links, _ := filepath.Glob(filepath.Join(m.UnitsDir, "*", strings.ReplaceAll(filepath.Base(path), `\`, `\\`)))
		for line := range strings.Lines(string(text)) {
			if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "Where" {
				point := strings.TrimSpace(value)
				planned = append(planned, plannedMount{point, path, "systemctl start " + process.Quote(point), links == nil})
			}
		}
	}
	return planned
}

// readMountTable returns the fields of each line of fstab, or of /proc/mounts. A missing file has none.
func readMountTable(path string) (lines [][]string) {
	text, _ := os.ReadFile(path)
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && !strings.HasPrefix(fields[0], "#") {
			fields[1] = unescape.Replace(fields[1])
			lines = append(lines, fields)
		}
	}
	return lines
}

// followLinks also follows a link to what does not exist, as a link into a disk that is not mounted does.
func followLinks(path string) string {
	const mostLinks = 40 // the kernel's limit
	path, below := filepath.Clean(path), ""
	for links := 0; links < mostLinks; {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(resolved, below)
		}
		switch target, err := os.Readlink(path); {
		case err != nil && path == filepath.Dir(path):
			return filepath.Join(path, below)
		case err != nil:
			path, below = filepath.Dir(path), filepath.Join(filepath.Base(path), below)
		case filepath.IsAbs(target):
			path, links = filepath.Clean(target), links+1
		default:
			path, links = filepath.Join(filepath.Dir(path), target), links+1
		}
	}
	return filepath.Join(path, below)
}
