package join

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/retry"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

const (
	address     = "198.51.100.7"
	otherServer = "https://198.51.100.2:6443"
)

// fixture is a fake cluster, and a blank host named "n" that is to join it.
type fixture struct {
	*testing.T
	cluster *kubeadmtest.Cluster
	host    *kubeadmtest.Host
	options Options
}

func newWorker(t *testing.T) *fixture {
	f := &fixture{T: t, cluster: kubeadmtest.NewCluster(t)}
	f.host = f.cluster.NewHost()
	f.options = Options{
		Node:       kubeadm.Node{Name: "n"},
		Machine:    f.host.Machine,
		Servers:    []string{kubeadmtest.Server, otherServer},
		Token:      kubeadmtest.Token,
		Pins:       kube.Pins(kube.ParseCertificates([]byte(f.cluster.CA.CertPEM))),
		ConfigPath: f.host.Layout.KubernetesDir + "/join.yaml",
		Validate:   true,
		APITimeout: time.Minute,
	}
	return f
}

func newControlPlane(t *testing.T) *fixture {
	f := newWorker(t)
	f.options.ControlPlane, f.options.AdvertiseAddress = true, address
	f.upload()
	return f
}

func (f *fixture) upload() {
	f.options.CertificateKey = strings.Repeat("ab", 32)
	config := "certificateKey: " + f.options.CertificateKey + "\n---\n" + f.cluster.Configuration
	f.must(f.host.Program.UploadCerts(f.Context(), []byte(config), nil))
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// files returns the content of every file on the host.
func (f *fixture) files() map[string]string {
	files := map[string]string{}
	for _, root := range []string{filepath.Dir(f.host.Layout.KubernetesDir), f.cluster.Dir} {
		f.must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[path] = f.host.Read(path)
			}
			return err
		}))
	}
	return files
}

func (f *fixture) check() (Report, error) {
	options := f.options
	options.Check = true
	return Run(f.Context(), options)
}

// converge checks, runs, and runs again: the check changes nothing, and neither does the second run.
func (f *fixture) converge(from State) Report {
	f.Helper()
	before := f.files()
	predicted, err := f.check()
	if diff := cmp.Diff(before, f.files()); diff != "" || err != nil || len(predicted.Actions) == 0 {
		f.Fatalf("the check gave %v, %v\n%s", predicted, err, diff)
	}
	report, err := Run(f.Context(), f.options)
	if err != nil || report.State != from || predicted.State != from {
		f.Fatalf("the run gave %v, %v", report, err)
	}
	if again, err := Run(f.Context(), f.options); err != nil || again.State != Joined || again.Actions != nil {
		f.Fatalf("the second run gave %v, %v", again, err)
	}
	return report
}

// wantRefusal expects the check and the run to fail alike, and to touch nothing.
func (f *fixture) wantRefusal(cause string) Report {
	f.Helper()
	before, ran := f.files(), f.host.Kubelet.Running
	_, predicted := f.check()
	report, err := Run(f.Context(), f.options)
	for _, err := range []error{predicted, err} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			f.Errorf("got %v, want %q", err, cause)
		}
	}
	if diff := cmp.Diff(before, f.files()); diff != "" || report.Actions != nil || ran != f.host.Kubelet.Running {
		f.Errorf("it did %v\n%s", report.Actions, diff)
	}
	return report
}

// interrupt runs a join that kubeadm does not survive.
func (f *fixture) interrupt(beforePhase string) {
	f.Helper()
	f.host.Program.FailBefore[beforePhase] = retry.Transient(&kubeadm.Failure{Phase: beforePhase, Cause: "killed"})
	if _, err := Run(f.Context(), f.options); err == nil {
		f.Fatal("the join was not interrupted")
	}
}

// expireKubelet leaves the kubelet with an expired certificate, and the cluster without its Node.
func (f *fixture) expireKubelet() string {
	expired := f.cluster.CA.Kubeconfig(kubeadmtest.Server, "system:node:n", f.cluster.Clock.Now().Add(-time.Hour))
	f.host.Write(f.host.Layout.KubeletConf(), expired)
	delete(f.cluster.Nodes, "n")
	return expired
}

// elapsed returns a function that tells how long the fake clock has run since this call.
func (f *fixture) elapsed() func() time.Duration {
	began := f.cluster.Clock.Now()
	return func() time.Duration { return f.cluster.Clock.Now().Sub(began) }
}

// asideOf returns the content of the one file that a path was moved or copied to.
func (f *fixture) asideOf(path string) string {
	f.Helper()
	found, _ := filepath.Glob(path + ".*~")
	if len(found) != 1 {
		f.Fatalf("%s has the backups %v", path, found)
	}
	return f.host.Read(found[0])
}
