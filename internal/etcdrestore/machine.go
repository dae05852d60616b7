package etcdrestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strconv"
	"time"

	"keelson/internal/etcdhost"
	"keelson/internal/etcdsnapshot"
	"keelson/internal/kubeadm"
	"keelson/internal/staticpod"
)

// Machine is a member's host, or a control-plane host, or both.
type Machine struct {
	etcdhost.Machine
	Etcdutl     Etcdutl
	SnapshotDir string
	ManifestDir string
	Proc        string // the proc file system
}

// Survey is what a restore needs to know of a host, besides its [etcdhost.Observation].
type Survey struct {
	Journal  *Journal
	Snapshot *etcdsnapshot.File // the user's, if this host has a file at that path
	Copy     *etcdsnapshot.File // one that an unfinished run brought here
	CopyPath string

	APIServers []string // the addresses in etcd's data at which an API server still listens
	Addresses  []string // those of this host's own
	HasPods    bool     // of the control plane
}

// SurveyMember looks at a member's host. The port is the API servers'.
func (m Machine) SurveyMember(ctx context.Context, survey *Survey, snapshot string, port int) error {
	survey.CopyPath = m.copyPath()
	if copied, err := etcdsnapshot.Verify(survey.CopyPath); err == nil {
		survey.Copy = &copied
	}
	if file, err := etcdsnapshot.Verify(snapshot); err == nil {
		survey.Snapshot = &file
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	settings, _, err := m.Read()
	if err != nil || settings == nil {
		return err
	}
	if member, _, down := settings.Connect(ctx); down == nil {
		recorded, _ := member.APIServerAddresses(ctx) // without them, we know of the inventory's alone
		for _, address := range recorded {
			if etcdhost.IsListening("https://" + net.JoinHostPort(address, strconv.Itoa(port))) {
				survey.APIServers = append(survey.APIServers, etcdhost.Canonical(address))
			}
		}
	}
	survey.Journal, err = readJournal(settings)
	return err
}

// SurveyControlPlane returns an error when a program runs here that we could not stop.
func (m Machine) SurveyControlPlane(ctx context.Context, survey *Survey) error {
	survey.Addresses = etcdhost.LocalAddresses()
	for _, name := range kubeadm.ControlPlanePods() {
		manifest, found := staticpod.Locate(m.manifestOf(name))
		survey.HasPods = survey.HasPods || found
		if server, err := staticpod.Open(manifest); err == nil && name == "kube-apiserver" {
			survey.Addresses = append(survey.Addresses, etcdhost.Canonical(server.Flag("advertise-address")))
		}
		running, err := m.pod(name).IsRunning()
		if err != nil {
			return err
		} else if !running {
			continue
		}
		if !found {
			return fmt.Errorf("%s runs, and there is no %s to stop it by: stop it yourself, and start it afterwards",
				name, manifest)
		}
		if up, _ := m.Services.IsRunning(ctx, "kubelet"); !up {
			return fmt.Errorf("%s runs, and kubelet does not, so nothing would stop it: start kubelet", name)
		}
	}
	return nil
}

func (m Machine) copyPath() string { return filepath.Join(m.SnapshotDir, "keelson-restoring.db") }

func (m Machine) manifestOf(pod string) string { return filepath.Join(m.ManifestDir, pod+".yaml") }

func (m Machine) pod(name string) *staticpod.Pod {
	return &staticpod.Pod{Name: name, Proc: cmp.Or(m.Proc, "/proc"), Clock: m.Clock}
}

// LongestStep is how long a step may keep the cluster's hold.
func (m Machine) LongestStep() time.Duration { return 4 * m.Limit }
