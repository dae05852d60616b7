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

	"keelson/internal/base/clock"
	"keelson/internal/base/lazy"
	"keelson/internal/base/process"
	"keelson/internal/system/program"
)

// Processes returns those that run the pod's program with its files, in this pod or in none.
// Of a pod whose flags were not read, they also include whatever runs in its container.
func (p *Pod) Processes() ([]process.Process, error) {
	const kernelsLimit = 15
	all, err := process.List(p.Proc)
	return slices.DeleteFunc(all, func(one process.Process) bool {
		isNamed := one.Name == p.Name[:min(len(p.Name), kernelsLimit)]
		return (!isNamed || p.isNamesake(one)) && (p.Manifest == nil || p.Env != nil || !p.isInContainer(one))
	}), err
}

func (p *Pod) procFile(of process.Process, name string) string {
	text, _ := os.ReadFile(filepath.Join(p.Proc, strconv.Itoa(of.PID), name)) // it may have ended
	return string(text)
}

// isInContainer goes by the termination log, which kubelet mounts from a folder that is called after the container.
func (p *Pod) isInContainer(candidate process.Process) bool {
	cgroup := p.procFile(candidate, "cgroup")
	return strings.Contains(cgroup, "kubepods") && !scheduledPod().MatchString(cgroup) &&
		strings.Contains(p.procFile(candidate, "mountinfo"), "/containers/"+p.Manifest.ContainerOf(p.Name).Name+"/")
}

// scheduledPod matches the cgroup of a pod that came from an API server. Its UID is a UUID, in which systemd's
// cgroup driver has underscores. A static pod's is a hash, with neither those nor dashes.
var scheduledPod = lazy.Regexp(`pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12})`)

// isNamesake spots a process that only has the same short name, such as a tenant's etcd or Calico's kube-controllers.
func (p *Pod) isNamesake(candidate process.Process) bool {
	if found := scheduledPod().FindStringSubmatch(p.procFile(candidate, "cgroup")); found != nil {
		return p.Manifest == nil || strings.ReplaceAll(found[1], "_", "-") != p.Manifest.Metadata.UID
	}
	words := strings.Split(strings.TrimSuffix(p.procFile(candidate, "cmdline"), "\x00"), "\x00")
	if words[0] == "" {
		return false
	}
	if !strings.HasPrefix(filepath.Base(words[0]), p.Name) {
		return true
	}
	flags, _ := program.ParseFlags(words, 1)
	return slices.ContainsFunc([]string{"data-dir", "kubeconfig", "tls-cert-file"}, func(flag string) bool {
		return p.Flag(flag) != "" && flags.Get(flag) != p.Flag(flag)
	})
}

// StartedAt returns when the pod's process started, or false when it has none.
func (p *Pod) StartedAt() (time.Time, bool) {
	running, _ := p.Processes() // a list that cannot be read is empty
	if len(running) == 0 {
		return time.Time{}, false
	}
	return running[0].StartedAt()
}

// AsSeen returns a path to what the pod's process has where it mounts a file of the host's, or nothing.
func (p *Pod) AsSeen(hostPath string) string {
	running, _ := p.Processes() // a list that cannot be read is empty
	i := slices.IndexFunc(p.Mounts, func(mount program.Mount) bool { return mount.HostPath == hostPath })
	if len(running) == 0 || i < 0 {
		return ""
	}
	return filepath.Join(p.Proc, strconv.Itoa(running[0].PID), "root", p.Mounts[i].Path)
}

// IsRunning reports whether the pod has any of its [Pod.Processes].
func (p *Pod) IsRunning() (bool, error) {
	running, err := p.Processes()
	return len(running) > 0, err
}

// AwaitGone waits until the program of a parked pod no longer runs.
func (p *Pod) AwaitGone(ctx context.Context, limit time.Duration) error {
	stop, err := p.aboutToStop()
	if err != nil {
		return err
	}
	return clock.Await(ctx, p.Clock, limit, func() error {
		running, err := p.IsRunning()
		if running {
			stop.hurry()
			return fmt.Errorf("%s still runs after %s, so check that kubelet does", p.Name, limit)
		}
		return err
	})
}
