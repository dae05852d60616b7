package staticpod

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"keelson/internal/base/lazy"
	"keelson/internal/base/process"
)

const (
	// drainTime is for the requests that an API server still has in flight when it has stopped listening.
	drainTime = 2 * time.Second
	// settleTime covers kubelet's housekeeping, which can remove a pod's cgroup a moment before the pod is done with.
	settleTime = 500 * time.Millisecond
	// promptWithin is safely less than the 10 s after which kubelet tries a waiting pod again by itself.
	promptWithin = 8 * time.Second
)

// stopping is a pod whose manifest has been changed or parked. It spares two waits that serve nothing.
// Where it cannot tell, it does nothing, and the pod stops and starts at kubelet's own pace.
type stopping struct {
	*Pod
	old      []process.Process
	cgroup   string    // the pod's folder; empty when kubelet is not to be prompted
	since    time.Time // just before the manifest changed
	closedAt time.Time // when an API server was first seen not to listen
	usedAt   time.Time // when the cgroup was last seen
}

func (p *Pod) aboutToStop() (*stopping, error) {
	old, err := p.Processes()
	s := &stopping{Pod: p, old: old, since: p.Clock.Now()}
	if len(old) > 0 && p.isWatched() {
		s.cgroup = p.cgroupOf(old[0])
	}
	return s, err
}

// checkGone returns nil once the old processes have gone.
func (s *stopping) checkGone() error {
	now, err := s.Processes()
	if slices.ContainsFunc(now, func(one process.Process) bool { return slices.Contains(s.old, one) }) {
		s.hurry()
		return errors.New("the old process is still running, so check that kubelet is")
	}
	return err
}

// hurry ends an API server that would wait for its clients' watches until kubelet kills it, 30 s later.
// It stops listening only after --shutdown-delay-duration, and a second SIGTERM makes it exit at once.
func (s *stopping) hurry() {
	port, _ := strconv.Atoi(s.securePort()) // it would not run with any other text
	areFlagsRead := s.Env != nil
	if s.Name != "kube-apiserver" || !areFlagsRead || s.buffersAudit() || process.IsListening(s.Proc, port) {
		s.closedAt = time.Time{}
		return
	} else if s.closedAt.IsZero() {
		s.closedAt = s.Clock.Now()
	}
	forWatches, _ := time.ParseDuration(s.Flag("shutdown-watch-termination-grace-period")) // none by default
	for _, one := range s.old {
		// One in another network is a nested cluster's, as kind's is.
		isOurs := s.networkOf(strconv.Itoa(one.PID)) == s.networkOf("self")
		if isOurs && s.Clock.Now().Sub(s.closedAt) >= drainTime+forWatches {
			one.Terminate()
		}
	}
}

// buffersAudit reports whether an API server holds audit events that it sends only after its last request has ended.
func (p *Pod) buffersAudit() bool {
	hasWebhook := p.Flag("audit-webhook-config-file") != ""
	return hasWebhook && cmp.Or(p.Flag("audit-webhook-mode"), "batch") == "batch" || p.Flag("audit-log-mode") == "batch"
}

func (p *Pod) networkOf(id string) string {
	namespace, _ := os.Readlink(filepath.Join(p.Proc, id, "ns/net")) // it may have ended
	return namespace
}

// prompt has kubelet start the new pod now. It found the old one in the way, and would look again only after 10 to
// 15 s. But it looks at once for a manifest that has changed again, and its last act for a pod is to remove the cgroup.
func (s *stopping) prompt() error {
	now := s.Clock.Now()
	if _, err := os.Stat(s.cgroup); err == nil || s.usedAt.IsZero() {
		s.usedAt = now
	}
	if s.cgroup == "" || now.Sub(s.usedAt) <= settleTime || now.Sub(s.since) > promptWithin {
		return nil
	}
	s.cgroup = ""
	err := s.annotate()
	if err == nil { // a pod that has started meanwhile is about to be stopped
		s.old, err = s.Processes()
	}
	return err
}

// isWatched reports whether kubelet hears of a change to the manifest at once. One that only polls the folder could
// see the second change after the first one's pod is ready, and stop it while the next host restarts its own.
func (p *Pod) isWatched() bool {
	file, err := os.Lstat(p.Manifest.Path)
	if err != nil || !file.Mode().IsRegular() {
		return false
	}
	folder, err := os.Stat(filepath.Dir(p.Manifest.Path))
	if err != nil {
		return false
	}
	watch := fmt.Sprintf(" ino:%x sdev:", folder.Sys().(*syscall.Stat_t).Ino) // see proc_pid_fdinfo(5)
	all, _ := process.List(p.Proc)                                            // a list that cannot be read is empty
	return slices.ContainsFunc(all, func(one process.Process) bool {
		if one.Name != "kubelet" {
			return false
		}
		descriptors, _ := os.ReadDir(filepath.Join(p.Proc, strconv.Itoa(one.PID), "fdinfo"))
		return slices.ContainsFunc(descriptors, func(descriptor os.DirEntry) bool {
			return strings.Contains(p.procFile(one, "fdinfo/"+descriptor.Name()), watch)
		})
	})
}

// podCgroup matches a static pod's part of a cgroup's path. crun puts a process two levels below it.
var podCgroup = lazy.Regexp(`^/.*pod[0-9a-f]{32}(\.slice)?`)

// cgroupOf returns the folder of a process's pod in one hierarchy, or nothing.
func (p *Pod) cgroupOf(one process.Process) string {
	for line := range strings.Lines(p.procFile(one, "cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controllers, container, _ := strings.Cut(line, ":")
		if controllers != "memory" && controllers != "" { // kubelet cleans up these two: of cgroup v1, and of v2
			continue
		}
		pod := filepath.Join(p.Proc, "../sys/fs/cgroup", controllers, podCgroup().FindString(container))
		if _, err := os.Stat(pod); err == nil && podCgroup().MatchString(container) {
			return pod
		}
	}
	return ""
}
