package staticpod

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"keelson/internal/fake/clocktest"
)

const podSlice = "/kubepods.slice/kubepods-burstable-pod0123456789abcdef0123456789abcdef.slice"

// host is a clock that acts out, while the caller sleeps, how a pod stops. Its old process is real, to be signalled.
type host struct {
	*clocktest.Clock
	t       *testing.T
	pod     *Pod
	began   time.Time
	old     *exec.Cmd
	cgroup  string
	changes map[string]time.Duration // when each text of the manifest was first seen

	listensFor, exitsAfter, cleanUpTakes time.Duration
	endedAt                              time.Duration
}

func newHost(t *testing.T, flags string) *host {
	h := &host{t: t, began: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), changes: map[string]time.Duration{}}
	h.Clock, h.exitsAfter, h.cleanUpTakes = clocktest.New(h.began), 30*time.Second, time.Second
	root := t.TempDir()
	path := root + "/manifests/kube-apiserver.yaml"
	put(t, path, fmt.Sprintf(manifest, "6443"+flags))
	var err error
	if h.pod, err = OpenPod("kube-apiserver", path); err != nil {
		t.Fatal(err)
	}
	h.pod.Proc, h.pod.Clock, h.cgroup = root+"/proc", h, root+"/sys/fs/cgroup"+podSlice
	put(t, h.cgroup+"/cgroup.procs", "")
	h.old = h.start("kube-apiserver")
	folder, _ := os.Stat(filepath.Dir(path))
	h.write("2/stat", "2 (kubelet) S"+strings.Repeat(" 7", 30))
	h.write("2/fdinfo/9", fmt.Sprintf("inotify wd:1 ino:%x sdev:1 mask:fc6\n", folder.Sys().(*syscall.Stat_t).Ino))
	h.write("net/tcp6", "0: 00:192B 00:0000 0A 0 0 0 0 0 77\n")
	return h
}

func (h *host) start(name string) *exec.Cmd {
	sleep, _ := exec.LookPath("sleep")
	program := filepath.Join(h.t.TempDir(), name)
	_ = os.Symlink(sleep, program) // or it would not start
	started := exec.CommandContext(h.t.Context(), program, "600")
	if err := started.Start(); err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { _ = started.Wait() })
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", started.Process.Pid))
	h.write(fmt.Sprint(started.Process.Pid, "/stat"), string(stat))
	h.write(fmt.Sprint(started.Process.Pid, "/cgroup"), "1:cpu:/\n0::"+podSlice+"/crio-1.scope/container\n")
	return started
}

func (h *host) write(name, text string) {
	put(h.t, filepath.Join(h.pod.Proc, name), text)
}

// isSignalled is true from the moment that a signal is sent, however soon the process dies of it.
func isSignalled(started *exec.Cmd) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", started.Process.Pid))
	return !strings.Contains(string(status), "ShdPnd:\t0000000000000000")
}

func (h *host) Sleep(ctx context.Context, duration time.Duration) error {
	now := h.Now().Sub(h.began)
	if text, _ := os.ReadFile(h.pod.Manifest.Path); h.changes[string(text)] == 0 {
		h.changes[string(text)] = now + 1
	}
	if now >= h.listensFor {
		h.write("net/tcp6", "")
	}
	if h.endedAt == 0 && (isSignalled(h.old) || now >= h.exitsAfter) {
		h.endedAt = now
		_ = os.RemoveAll(filepath.Join(h.pod.Proc, fmt.Sprint(h.old.Process.Pid)))
	}
	if h.endedAt > 0 && now >= h.endedAt+h.cleanUpTakes {
		_ = os.RemoveAll(h.cgroup)
	}
	if h.endedAt > 0 && now >= h.endedAt+15*time.Second {
		h.write("3/stat", "3 (kube-apiserver) S"+strings.Repeat(" 7", 30))
	}
	return h.Clock.Sleep(ctx, duration)
}

// replace returns when the manifest was changed for the second time, if it was.
func (h *host) replace() (promptedAt time.Duration) {
	if err := h.pod.Replace(h.t.Context(), time.Minute, func() error { return nil }); err != nil || len(h.changes) > 2 {
		h.t.Fatal(err, h.changes)
	}
	for _, at := range h.changes {
		promptedAt = max(promptedAt, at-1)
	}
	return promptedAt
}

func TestAnAPIServerIsEndedOnlyAfterItHasStoppedListeningAndHadTimeForItsRequests(t *testing.T) {
	for _, c := range []struct {
		flags             string
		listensFor, ended time.Duration
	}{
		{"", 0, 2 * time.Second},
		{", --shutdown-delay-duration=20s", 20 * time.Second, 22 * time.Second},
		{", --shutdown-watch-termination-grace-period=5s", 0, 7 * time.Second},
		{"", time.Hour, 30 * time.Second},
		{", --audit-webhook-config-file=/a", 0, 30 * time.Second},
		{", --audit-log-mode=batch", 0, 30 * time.Second},
		{", --audit-webhook-config-file=/a, --audit-webhook-mode=blocking", 0, 2 * time.Second},
	} {
		h := newHost(t, c.flags)
		h.listensFor = c.listensFor
		if h.replace(); h.endedAt.Truncate(time.Second) != c.ended {
			t.Errorf("%+v: it ended after %s", c, h.endedAt)
		}
	}
}

func TestAParkedAPIServerIsEndedToo(t *testing.T) {
	h := newHost(t, "")
	if err := h.pod.AwaitGone(t.Context(), 3*time.Second); err != nil {
		t.Error(err)
	}
}

func TestAProcessThatOnlyHasTheOldOnesIDIsNotSignalled(t *testing.T) {
	h := newHost(t, "")
	h.write(fmt.Sprint(h.old.Process.Pid, "/stat"), "1 (kube-apiserver) S"+strings.Repeat(" 7", 30))
	if h.replace(); isSignalled(h.old) {
		t.Error("it was signalled")
	}
}

func TestANestedClustersAPIServerIsNotSignalled(t *testing.T) {
	h := newHost(t, "")
	h.write(fmt.Sprint(h.old.Process.Pid, "/ns/pid"), "")
	_ = os.Symlink("net:[2]", fmt.Sprint(h.pod.Proc, "/", h.old.Process.Pid, "/ns/net"))
	if h.replace(); isSignalled(h.old) {
		t.Error("it was signalled")
	}
}

func TestAPodThatStartsDuringThePromptDoesNotPassForTheNewOne(t *testing.T) {
	h := newHost(t, "")
	stop, _ := h.pod.aboutToStop()
	h.write("4/stat", "4 (kube-apiserver) S"+strings.Repeat(" 7", 30))
	_, _ = os.RemoveAll(h.cgroup), os.RemoveAll(fmt.Sprint(h.pod.Proc, "/", h.old.Process.Pid))
	if err := errors.Join(stop.prompt(), h.Clock.Sleep(t.Context(), time.Second), stop.prompt()); err != nil {
		t.Fatal(err)
	}
	if stop.checkGone() == nil {
		t.Error("it passed")
	}
}

func TestKubeletIsPromptedOnceWhenItHasCleanedUp(t *testing.T) {
	h := newHost(t, "")
	if at := h.replace(); at <= h.endedAt+h.cleanUpTakes+settleTime || at > 5*time.Second {
		t.Errorf("it was prompted after %s", at)
	}
}

func TestKubeletIsNotPromptedWhereThatCouldStopTheNewPod(t *testing.T) {
	for name, prepare := range map[string]func(*host){
		"it may be starting the pod by itself": func(h *host) { h.cleanUpTakes = 7 * time.Second },
		"it does not watch the folder":         func(h *host) { h.write("2/fdinfo/9", "inotify wd:1 ino:1 sdev:1\n") },
		"the cgroup is not known":              func(h *host) { _ = os.RemoveAll(h.cgroup) },
		"the manifest is a link": func(h *host) {
			elsewhere := filepath.Join(t.TempDir(), "manifest")
			_, _ = os.Rename(h.pod.Manifest.Path, elsewhere), os.Symlink(elsewhere, h.pod.Manifest.Path)
		},
	} {
		h := newHost(t, "")
		if prepare(h); h.replace() != 0 {
			t.Errorf("it was prompted, though %s", name)
		}
	}
}

func put(t *testing.T, path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}
