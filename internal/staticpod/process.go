package staticpod

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keelson/internal/clock"
	"keelson/internal/lazy"
	"keelson/internal/process"
	"keelson/internal/program"
)

// programName is the pod's own name, unless its manifest starts a program of another.
func (p *Pod) programName() string {
	if p.Flags == nil && p.Manifest != nil {
		container := p.Manifest.ContainerOf(p.Name)
		if len(container.Command) > 0 {
			return filepath.Base(container.Command[0])
		}
	}
	return p.Name
}

// Processes returns those that run the pod's program with its files, in this pod or in none.
func (p *Pod) Processes() ([]process.Process, error) {
	const kernelsLimit = 15
	name := p.programName()
	all, err := process.List(p.Proc)
	return slices.DeleteFunc(all, func(one process.Process) bool {
		return one.Name != name[:min(len(name), kernelsLimit)] || p.isNamesake(one)
	}), err
}

// scheduledPod matches the cgroup of a pod that came from an API server. Its UID is a UUID, in which systemd's
// cgroup driver has underscores. A static pod's is a hash, with neither those nor dashes.
var scheduledPod = lazy.Regexp(`pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})`)

// isNamesake spots a process that only has the same short name, such as a tenant's etcd or Calico's kube-controllers.
func (p *Pod) isNamesake(candidate process.Process) bool {
	read := func(file string) string {
		text, _ := os.ReadFile(filepath.Join(p.Proc, strconv.Itoa(candidate.PID), file)) // it may have ended
		return string(text)
	}
	if found := scheduledPod().FindStringSubmatch(read("cgroup")); found != nil {
		return p.Manifest == nil || strings.ReplaceAll(found[1], "_", "-") != p.Manifest.Metadata.UID
	}
	words := strings.Split(strings.TrimSuffix(read("cmdline"), "\x00"), "\x00")
	if words[0] == "" {
		return false
	}
	if !strings.HasPrefix(filepath.Base(words[0]), p.programName()) {
		return true
	}
	flags, _ := program.ParseFlags(words, 1)
	return slices.ContainsFunc([]string{"data-dir", "kubeconfig", "tls-cert-file"}, func(flag string) bool {
		return p.Flag(flag) != "" && flags.Get(flag) != p.Flag(flag)
	})
}

// tick is the unit of a process's start time, on every architecture that we build for.
const tick = 10 * time.Millisecond

// StartedAt returns when the pod's process started, or false when it has none.
func (p *Pod) StartedAt() (time.Time, bool) {
	var sinceBoot unix.Timespec
	running, _ := p.Processes() // a list that cannot be read is empty
	if len(running) == 0 || unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return time.Time{}, false
	}
	ticks, err := strconv.ParseInt(running[0].Start, 10, 64)
	return time.Now().Add(time.Duration(ticks)*tick - time.Duration(sinceBoot.Nano())), err == nil
}

// IsRunning reports whether the pod has any of its [Pod.Processes].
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
