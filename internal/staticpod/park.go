package staticpod

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"keelson/internal/clock"
	"keelson/internal/safefile"
)

// ParkedPath returns where a manifest waits while its pod must not run. kubelet ignores a name that begins with a dot.
func ParkedPath(manifest string) string {
	return filepath.Join(filepath.Dir(manifest), ".parked-"+filepath.Base(manifest))
}

// Locate returns where a manifest is now, parked or not.
func Locate(manifest string) (path string, found bool) {
	for _, path := range []string{manifest, ParkedPath(manifest)} {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return path, true
		}
	}
	return manifest, false
}

// Park has kubelet stop a pod. It reports whether the manifest was in place.
func Park(manifest string) (bool, error) {
	return moveManifest(manifest, manifest, ParkedPath(manifest))
}

// Unpark has kubelet start a pod that was parked. It reports whether it was.
func Unpark(manifest string) (bool, error) {
	return moveManifest(manifest, ParkedPath(manifest), manifest)
}

func moveManifest(manifest, from, to string) (bool, error) {
	if now, found := Locate(manifest); !found || now != from {
		return false, nil
	}
	if err := os.Rename(from, to); err != nil {
		return false, err
	}
	return true, safefile.SyncDir(filepath.Dir(manifest))
}

// IsRunning reports whether the pod's program runs on this host, in a pod or not.
func (p *Pod) IsRunning() (bool, error) {
	running, err := p.Processes()
	return len(running) > 0, err
}

// AwaitGone waits until the pod's program no longer runs.
func (p *Pod) AwaitGone(ctx context.Context, limit time.Duration) error {
	return clock.Await(ctx, p.Clock, limit, func() error {
		running, err := p.IsRunning()
		if running {
			return fmt.Errorf("%s still runs after %s, so check that kubelet does", p.Name, limit)
		}
		return err
	})
}
