package staticpod

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"keelson/internal/base/safefile"
)

// parkedPrefix keeps a manifest from being run, as kubelet ignores a name that begins with a dot.
const parkedPrefix = ".parked-"

// Locate is [OpenPod] for a pod that may be parked. A manifest that is in place wins.
func Locate(name, usualPath string) (*Pod, error) {
	if pod, err := OpenPod(name, usualPath); !errors.Is(err, fs.ErrNotExist) {
		return pod, err
	}
	return open(name, usualPath, func(file string) bool { return strings.HasPrefix(file, parkedPrefix) })
}

// IsParked reports whether the pod's manifest was found where kubelet does not look.
func (p *Pod) IsParked() bool { return strings.HasPrefix(filepath.Base(p.Manifest.Path), parkedPrefix) }

// Park has kubelet stop the pod. It reports whether the manifest was in place.
func (p *Pod) Park() (bool, error) {
	if err := p.CheckSole(); err != nil || p.IsParked() {
		return false, err
	}
	return true, p.rename(parkedPrefix + filepath.Base(p.Manifest.Path))
}

// Unpark has kubelet start a pod that was parked. It reports whether it was.
func (p *Pod) Unpark() (bool, error) {
	if !p.IsParked() {
		return false, nil
	}
	return true, p.rename(strings.TrimPrefix(filepath.Base(p.Manifest.Path), parkedPrefix))
}

func (p *Pod) rename(name string) error {
	dir := filepath.Dir(p.Manifest.Path)
	if err := os.Rename(p.Manifest.Path, filepath.Join(dir, name)); err != nil {
		return err
	}
	return safefile.SyncDir(dir)
}
