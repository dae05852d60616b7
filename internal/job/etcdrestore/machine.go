package etcdrestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"keelson/internal/engine/match"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/staticpod"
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
	IsStaged bool          // the journal's data waits beside the old
	Peers    []etcd.Member // as a stopped member's data has them, and the data that restores have set aside
	Revision int64         // of a stopped member's data

	Snapshot *Snapshot          // the user's, if this host has a file at that path
	Copy     *etcdsnapshot.File // one that an unfinished run brought here
	CopyPath string

	APIServers    []string // the addresses in etcd's data at which an API server still listens
	Addresses     []string // those of this host's own
	HasPods       bool     // of the control plane
	HasParkedPods bool
	Authorities   []string // the keys of the CAs that its control plane trusts
}

// SurveyMember looks at a member's host. The port is the API servers'.
func (m Machine) SurveyMember(ctx context.Context, survey *Survey, snapshot string, port int) error {
	survey.CopyPath = m.copyPath()
	if copied, err := etcdsnapshot.Verify(survey.CopyPath); err == nil {
		survey.Copy = &copied
	}
	if file, err := ReadSnapshot(snapshot); err == nil {
		survey.Snapshot = file
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	setup, err := m.Read(ctx)
	settings := setup.Settings
	if err != nil || settings == nil {
		return err
	}
	if member, _, down := settings.Connect(ctx); down == nil {
		recorded, _ := member.APIServerAddresses(ctx) // without them, we know of the inventory's alone
		for _, address := range recorded {
			if etcdhost.IsListening("https://" + net.JoinHostPort(address, strconv.Itoa(port))) {
				survey.APIServers = append(survey.APIServers, match.Canonical(address))
			}
		}
	}
	// Data that is missing or damaged may be the very reason for the restore.
	if data, _ := settings.ReadData(); !data.InUse {
		survey.Peers, survey.Revision, _ = readStopped(databaseOf(settings))
	}
	for _, dir := range settings.RestoredOver() {
		peers, _, _ := readStopped(filepath.Join(dir, "snap/db"))
		survey.Peers = append(survey.Peers, peers...)
	}
	if survey.Journal, err = readJournal(settings); err == nil {
		survey.IsStaged, err = survey.Journal.isStaged(settings)
	}
	return err
}

func readStopped(path string) (peers []etcd.Member, revision int64, err error) {
	err = etcdsnapshot.ReadDatabase(path, func(database etcdsnapshot.Database) error {
		peers, revision = peersIn(database), database.Revision()
		return nil
	})
	return peers, revision, err
}

// StoppedRevision returns the revision at which this host's member has stopped.
func (m Machine) StoppedRevision(ctx context.Context) (int64, error) {
	setup, err := m.Read(ctx)
	if err != nil {
		return 0, err
	}
	_, revision, err := readStopped(databaseOf(setup.Settings))
	return revision, err
}

// SurveyControlPlane returns an error when a program runs here that we could not stop.
func (m Machine) SurveyControlPlane(ctx context.Context, survey *Survey) error {
	survey.Addresses = etcdhost.LocalAddresses()
	for _, name := range kubeadm.ControlPlanePods() {
		pod, err := m.pod(name)
		if err == nil {
			err = pod.CheckSole()
		}
		if err != nil {
			return err
		}
		found := pod.Manifest != nil
		survey.HasPods = survey.HasPods || found
		survey.HasParkedPods = survey.HasParkedPods || found && pod.IsParked()
		if address := pod.Flag("advertise-address"); address != "" {
			survey.Addresses = append(survey.Addresses, match.Canonical(address))
		}
		for _, flag := range []string{"client-ca-file", "root-ca-file"} {
			bundle, _ := os.ReadFile(pod.File(flag)) // without it, the snapshot is known by its members
			survey.Authorities = append(survey.Authorities, authoritiesIn(bundle)...)
		}
		running, err := pod.IsRunning()
		if err != nil {
			return err
		} else if !running {
			continue
		}
		if !found {
			return fmt.Errorf("%s runs, and there is no %s to stop it by: stop it yourself, and start it afterwards",
				name, m.manifestOf(name))
		}
		if up, _ := m.Services.IsRunning(ctx, "kubelet"); !up {
			return fmt.Errorf("%s runs, and kubelet does not, so nothing would stop it: start kubelet", name)
		}
	}
	return nil
}

func (m Machine) copyPath() string { return filepath.Join(m.SnapshotDir, "keelson-restoring.db") }

func (m Machine) manifestOf(pod string) string { return filepath.Join(m.ManifestDir, pod+".yaml") }

// pod returns a pod, parked or not. One that the host does not have has no manifest.
func (m Machine) pod(name string) (*staticpod.Pod, error) {
	pod, err := staticpod.Locate(name, m.manifestOf(name))
	if errors.Is(err, fs.ErrNotExist) {
		pod = &staticpod.Pod{Name: name}
	} else if err != nil {
		return nil, err
	}
	pod.Proc, pod.Clock = cmp.Or(m.Proc, "/proc"), m.Clock
	return pod, nil
}
