package leave

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/base/pki"
	"keelson/internal/base/process"
	"keelson/internal/base/safefile"
	"keelson/internal/engine/journal"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/staticpod"
)

// stopGrace is short: an API server would wait a minute for its watches, which move to another server anyway.
const stopGrace = 10 * time.Second

// Retirement is the order for a host that answers.
type Retirement struct {
	CertificatesDir string
	IsStacked       bool
	HeldKeys        []string // the IDs of the shared keys that a remaining host holds

	encryptionConfig string // this host's file with the keys of the Secrets, if they are encrypted
}

// sharedKeys are the keys with which anyone could act as the cluster, or read its Secrets.
func (r Retirement) sharedKeys() []string {
	paths := r.inCertificatesDir("ca.key", "front-proxy-ca.key", "sa.key")
	if r.IsStacked {
		paths = append(paths, r.inCertificatesDir("etcd/ca.key")...)
	}
	if r.encryptionConfig != "" {
		paths = append(paths, r.encryptionConfig)
	}
	return paths
}

// encryptionConfig returns the file that this host's API server takes those keys from, or nothing.
func (m Machine) encryptionConfig() string {
	server, err := staticpod.Open(m.Layout.Manifest("kube-apiserver"))
	if err != nil {
		return ""
	}
	return server.File("encryption-provider-config")
}

// certificates names kubeadm's own. An external etcd's may lie in the same folder, and stay.
func (r Retirement) certificates() []string {
	names := []string{"ca.crt", "front-proxy-ca.crt", "sa.pub"}
	if r.IsStacked {
		names = append(names, "etcd/ca.crt")
	}
	return append(r.inCertificatesDir(names...), kubeadm.HostPairs(r.CertificatesDir, r.IsStacked)...)
}

func (r Retirement) inCertificatesDir(names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(r.CertificatesDir, name))
	}
	return paths
}

// keyID returns nothing for a file that holds no key.
func keyID(path string) string {
	text, _ := os.ReadFile(path) // what cannot be read is not held
	if _, key := pki.Decode(text); key != nil {
		return pki.KeyID(key.Public())
	} else if bytes.Contains(text, []byte("secret")) { // an EncryptionConfiguration, which is held only as a whole
		return pki.Digest(text)
	}
	return ""
}

// backupsOf returns the files whose names begin with a file's, such as one that was set aside.
func backupsOf(path string) []string {
	all, _ := safefile.List(filepath.Dir(path), filepath.Base(path), "") // a worker may lack the folder
	return slices.DeleteFunc(all, func(other string) bool { return other == path })
}

// Work is what retiring does to a host, in its order.
type Work struct {
	StopsKubelet bool
	Pods         []string // the static pods to stop
	Delete       []string // shared keys that a remaining host holds
	SetAside     []string
	KeptKeys     []string // those of SetAside that are shared keys which no remaining host was seen to hold

	etcdData string
}

// IsEmpty reports whether the host has left already.
func (w Work) IsEmpty() bool { return !w.StopsKubelet && len(w.Delete)+len(w.SetAside) == 0 }

// PlanRetirement changes nothing.
func (m Machine) PlanRetirement(ctx context.Context, order Retirement) (work Work, err error) {
	order.encryptionConfig = m.encryptionConfig()
	pods := kubeadm.ControlPlanePods()
	if order.IsStacked {
		pods = append(pods, "etcd")
		setup, err := etcdhost.Unit{Manifest: m.Layout.Manifest("etcd")}.Here().Read(ctx)
		if err != nil {
			return work, err
		}
		if work.etcdData = setup.Settings[etcdhost.DataDir]; work.etcdData != "" {
			work.SetAside = []string{filepath.Join(work.etcdData, "member")}
		}
	}
	for _, pod := range pods {
		files, err := staticpod.Files(m.Layout.ManifestDir(), pod) // a copy that stayed would run at the next join
		if err != nil {
			return work, err
		} else if len(files) > 0 {
			work.Pods, work.SetAside = append(work.Pods, pod), append(work.SetAside, files...)
		}
	}
	for _, path := range order.sharedKeys() {
		if slices.Contains(order.HeldKeys, keyID(path)) {
			work.Delete = append(work.Delete, path)
		} else if exists(path) {
			work.KeptKeys = append(work.KeptKeys, path)
		}
		for _, backup := range backupsOf(path) {
			if slices.Contains(order.HeldKeys, keyID(backup)) {
				work.Delete = append(work.Delete, backup)
			}
		}
	}
	beside := func(name string) string { return filepath.Join(m.Layout.KubernetesDir, name) }
	// The keys go before the manifest that names one.
	// kubelet.conf goes after the other kubeconfigs, and before its certificate: until then it says who the host is.
	work.SetAside = slices.DeleteFunc(slices.Concat(
		work.KeptKeys, work.SetAside, m.Layout.ControlPlaneKubeconfigs(),
		[]string{m.Layout.SuperAdminConf(), m.Layout.BootstrapConf(), m.Layout.KubeletConf()},
		order.certificates(), m.Layout.KubeletSettings(),
		[]string{filepath.Dir(m.Layout.KubeletCert()), beside(".keelson-join"), beside(".keelson-endpoints")},
	), func(path string) bool { return !exists(path) })
	if work.IsEmpty() {
		return work, nil
	}
	// A masked unit is an error to the first question, and starts no more than a disabled one.
	enabled, _ := m.Services.IsEnabled(ctx, kubelet)
	running, err := m.Services.IsRunning(ctx, kubelet)
	work.StopsKubelet = enabled || running
	return work, err
}

// Retire does the work. Each change is one removal or rename, so the next run finishes one that was killed.
func (m Machine) Retire(ctx context.Context, work Work) error {
	if work.IsEmpty() {
		return nil
	}
	if err := m.keepIdentity(); err != nil {
		return err
	}
	// One that keeps crashing does not count as running, and must be stopped all the same.
	if err := errors.Join(m.Services.Disable(ctx, kubelet), m.Services.Stop(ctx, kubelet)); err != nil {
		return err
	}
	// kube-vip goes first, or it would go on drawing the cluster's address to a server that has stopped.
	if err := m.stop(ctx, func() []process.Process { return m.balancers(work) }); err != nil {
		return err
	}
	if err := m.stopPods(ctx, work.Pods); err != nil {
		return err
	}
	if work.etcdData != "" && m.Etcd.IsRunningHere("127.0.0.1", work.etcdData) {
		return fmt.Errorf("an etcd still uses %s: stop it, and run again", work.etcdData)
	}
	for _, path := range work.Delete {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	now := m.Clock.Now()
	for _, path := range work.SetAside {
		if err := os.Rename(path, m.Layout.AsidePath(path, now)); err != nil {
			return err
		}
	}
	return nil
}

func (m Machine) keepIdentity() error {
	id, err := m.identity()
	if err != nil || len(id.Pins) == 0 {
		return err
	}
	return journal.Write(m.journalPath(), id)
}

// stopPods signals the programs itself, which needs neither a kubelet that works nor a client of the runtime.
func (m Machine) stopPods(ctx context.Context, names []string) (err error) {
	pods := make([]*staticpod.Pod, len(names))
	for i, name := range names {
		if pods[i], err = staticpod.OpenPod(name, m.Layout.Manifest(name)); err != nil {
			pods[i] = &staticpod.Pod{Name: name} // a damaged manifest must not keep a host from leaving
		}
		pods[i].Proc = m.Proc
	}
	return m.stop(ctx, func() []process.Process { return m.processesOf(pods) })
}

// balancers returns kube-vip's processes on a control-plane host, be it a static pod or a DaemonSet's.
func (m Machine) balancers(work Work) []process.Process {
	all, _ := process.List(m.Proc) // a list that cannot be read is empty
	return m.inPods(slices.DeleteFunc(all, func(one process.Process) bool {
		return one.Name != "kube-vip" || !slices.Contains(work.Pods, "kube-apiserver")
	}))
}

func (m Machine) stop(ctx context.Context, running func() []process.Process) (err error) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		for _, one := range running() {
			_ = m.Signal(one.PID, signal) // it may have ended by itself
		}
		err = clock.Await(ctx, m.Clock, stopGrace, func() error {
			if left := running(); len(left) > 0 {
				return fmt.Errorf("%s, process %d, does not stop: end it, and run again", left[0].Name, left[0].PID)
			}
			return nil
		})
		if err == nil {
			break
		}
	}
	return err
}

func (m Machine) processesOf(pods []*staticpod.Pod) (all []process.Process) {
	for _, pod := range pods {
		own, _ := pod.Processes() // a list that cannot be read is empty
		all = append(all, own...)
	}
	return m.inPods(all)
}

// inPods leaves out a program of the same name that is in no pod, such as an external etcd.
func (m Machine) inPods(all []process.Process) []process.Process {
	return slices.DeleteFunc(all, func(one process.Process) bool {
		cgroups, _ := os.ReadFile(filepath.Join(m.Proc, strconv.Itoa(one.PID), "cgroup"))
		return !strings.Contains(string(cgroups), "kubepods")
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
