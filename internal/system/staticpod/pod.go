package staticpod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/safefile"
	"keelson/internal/system/program"
)

// Annotation holds the time of the last restart.
const Annotation = "keelson.kube/restarted-at"

// Pod is a static pod on this host.
type Pod struct {
	Name     string
	Manifest *program.Manifest
	Strays   []string // the other files that hold this pod
	// Command has the flags and the environment only in a pod from [OpenPod] or [Locate].
	program.Command

	Proc  string // the proc file system
	Clock clock.Clock
	// NewFlags are put into the manifest with the next restart, in the same write.
	NewFlags map[string]string
	// Meanwhile is called during a restart, as soon as the old process has gone.
	Meanwhile func() error
}

// Flag returns a flag's value, as the program gets it. For a path on the host, use [program.Command.File].
func (p *Pod) Flag(name string) string { return p.Flags.Get(name) }

// CheckSole returns nil when no other file holds this pod. kubelet runs any one of them, whatever they are called.
func (p *Pod) CheckSole() error {
	if len(p.Strays) == 0 {
		return nil
	}
	return fmt.Errorf("the pod %s is in %s and also in %s, and kubelet may run either: move the copy out of that folder",
		p.Name, p.Manifest.Path, strings.Join(p.Strays, ", "))
}

// Replace restarts the pod, and returns once a new process has taken the old one's place and passes the check.
func (p *Pod) Replace(ctx context.Context, limit time.Duration, check func() error) error {
	if err := p.CheckSole(); err != nil {
		return err
	}
	stop, err := p.aboutToStop()
	if err != nil {
		return err
	}
	if err := p.annotate(); err != nil {
		return err
	}
	deadline := p.Clock.Now().Add(limit)
	if err := clock.Await(ctx, p.Clock, limit, stop.checkGone); err != nil {
		return fmt.Errorf("no new %s was ready within %s: %w", p.Name, limit, err)
	} else if p.Meanwhile != nil {
		if err := p.Meanwhile(); err != nil {
			return err
		}
		deadline = p.Clock.Now().Add(limit)
	}
	err = clock.Await(ctx, p.Clock, deadline.Sub(p.Clock.Now()), func() error {
		if isRunning, err := p.IsRunning(); !isRunning {
			return cmp.Or(err, stop.prompt(), errors.New("no process has started, so see kubelet's log"))
		} else if err := stop.checkGone(); err != nil {
			return err
		}
		return check()
	})
	if err != nil {
		return fmt.Errorf("no new %s was ready within %s: %w", p.Name, limit, err)
	} else if p.Name == "kube-apiserver" {
		p.endLeaders(ctx)
	}
	return nil
}

// annotate reads the manifest anew, since the wait for the other servers may have been long.
func (p *Pod) annotate() error {
	unlock, err := safefile.Lock(p.Manifest.Path)
	if err != nil {
		return err
	}
	defer unlock()
	manifest, err := program.ReadManifest(p.Manifest.Path)
	if err == nil {
		manifest, err = p.withFlags(manifest, p.NewFlags)
	}
	if err == nil {
		manifest, err = manifest.WithAnnotation(Annotation, p.Clock.Now().UTC().Format(time.RFC3339Nano))
	}
	if err != nil {
		return err
	}
	return safefile.Write(manifest.Path, []byte(manifest.Text), safefile.Options{})
}

// TextWith returns the text of the manifest as it was read, with other values for some flags.
func (p *Pod) TextWith(flags map[string]string) (string, error) {
	manifest, err := p.withFlags(p.Manifest, flags)
	if err != nil {
		return "", err
	}
	return manifest.Text, nil
}

func (p *Pod) withFlags(manifest *program.Manifest, flags map[string]string) (_ *program.Manifest, err error) {
	for _, flag := range slices.Sorted(maps.Keys(flags)) {
		if manifest, err = manifest.WithFlag(p.Name, flag, flags[flag]); err != nil {
			return nil, err
		}
	}
	return manifest, nil
}
