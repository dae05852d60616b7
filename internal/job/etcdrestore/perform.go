package etcdrestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/clock"
	"keelson/internal/base/safefile"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/staticpod"
)

// Perform carries out a step on this host.
func (m Machine) Perform(ctx context.Context, step Step) (etcdhost.Outcome, error) {
	switch step.Action {
	case CheckPeers:
		return etcdhost.Outcome{}, checkStopped(step.Outsiders)
	case CheckKeys:
		return etcdhost.Outcome{}, m.checkKeys(step.Secrets)
	case ParkPods:
		return m.parkPods(ctx)
	case UnparkPods:
		return m.eachPod((*staticpod.Pod).Unpark, kubeadm.ControlPlanePods()...)
	case AwaitAPIServer:
		return etcdhost.Outcome{}, m.awaitAPIServer(ctx)
	}
	setup, err := m.Read(ctx)
	if err != nil {
		return etcdhost.Outcome{}, err
	}
	p := performer{m, step, setup.Settings.With(step.Settings), setup.InPod}
	switch step.Action {
	case Verify:
		return etcdhost.Outcome{}, p.verify(ctx)
	case Stage:
		return p.stage(ctx, setup.Settings == nil)
	case Stop:
		return etcdhost.Outcome{Changed: true}, p.stop(ctx)
	case SaveOld:
		return p.saveOld(), nil
	case Swap:
		return p.swap(ctx)
	case Start:
		return p.start(ctx)
	case AwaitMember:
		return etcdhost.Outcome{}, p.awaitMember(ctx)
	case Finish:
		return etcdhost.Outcome{}, p.finish()
	}
	return etcdhost.Outcome{}, fmt.Errorf("there is no action %q", step.Action)
}

// performer is a step on a member's host.
type performer struct {
	Machine
	Step
	settings etcdhost.Settings // as they will be
	inPod    bool
}

func (p performer) verify(ctx context.Context) error {
	if p.settings[etcdhost.WALDir] != "" {
		return fmt.Errorf("%s is set, and we restore only a member that keeps its log in its data directory",
			etcdhost.WALDir)
	}
	if p.inPod {
		if up, _ := p.Services.IsRunning(ctx, "kubelet"); !up {
			return errors.New("kubelet does not run, so nothing would start etcd's pod: start it")
		}
		if _, err := p.eachPod(checkSole, "etcd"); err != nil {
			return err
		}
	}
	if err := p.CheckCanRun(ctx, p.settings); err != nil {
		return err
	}
	if err := p.Etcdutl.check(ctx); err != nil {
		return err
	}
	if old, err := os.Stat(databaseOf(p.settings)); err == nil && p.SavesOld {
		if err := (etcdsnapshot.Folder{Dir: p.SnapshotDir}).CheckTakes(old.Size()); err != nil {
			return fmt.Errorf("%w. That is for a snapshot of the old data: set etcd_restore_snapshot_dir, or go without by "+
				"etcd_restore_save_survivor=false", err)
		}
	}
	if isStaged, err := p.isStaged(); err != nil || isStaged {
		return err
	}
	return etcdsnapshot.CheckRoom(p.settings[etcdhost.DataDir], p.Room)
}

// saveOld does not fail, since everything is stopped by now, and the old data stays on the disk in any case.
func (p performer) saveOld() etcdhost.Outcome {
	path, err := etcdsnapshot.Folder{Dir: p.SnapshotDir, Occasion: "before-restore"}.TakeStopped(databaseOf(p.settings))
	if err != nil {
		warning := fmt.Sprintf("The old data of %s is only renamed, and there is no snapshot of it: %v", p.Host, err)
		return etcdhost.Outcome{Warning: warning}
	}
	return etcdhost.Outcome{Changed: true, Note: "The snapshot is " + path}
}

// isStaged reports whether the data of this very restore waits beside the old.
func (p performer) isStaged() (bool, error) {
	journal, err := readJournal(p.settings)
	if err != nil || journal == nil || journal.Intent != p.Intent {
		return false, err
	}
	return journal.isStaged(p.settings)
}

func (p performer) stage(ctx context.Context, lacksSettings bool) (outcome etcdhost.Outcome, err error) {
	dataDir, staging := p.settings[etcdhost.DataDir], stagingDir(p.settings)
	if data, err := p.settings.ReadData(); err != nil {
		return outcome, err
	} else if data.ClusterID != p.OldClusterID && !lacksSettings {
		return outcome, errors.New("its data was replaced since this run made its plan, as by another restore: run again")
	}
	if isStaged, err := p.isStaged(); err != nil || isStaged {
		return outcome, err
	}
	if lacksSettings { // so that the next run finds the journal
		if _, err := p.WriteSettings(ctx, p.Settings); err != nil {
			return outcome, err
		}
	}
	if err := errors.Join(os.MkdirAll(dataDir, 0o700), os.RemoveAll(staging)); err != nil {
		return outcome, err
	}
	if err := etcdsnapshot.CheckRoom(dataDir, p.Room); err != nil {
		return outcome, err
	}
	if file, err := etcdsnapshot.Verify(p.Snapshot.Path); err != nil || file.Checksum != p.Intent.Checksum {
		return outcome, errors.Join(err, fmt.Errorf("%s has changed during this run: run again", p.Snapshot.Path))
	}
	staged := etcdhost.Settings{etcdhost.DataDir: staging}
	if err = p.Etcdutl.restore(ctx, p.Snapshot.Path, staging, p.Peer, p.Intent); err == nil {
		err = makeWritable(databaseOf(staged), p.Quota)
	}
	if err != nil {
		return outcome, errors.Join(err, os.RemoveAll(staging))
	}
	data, err := staged.ReadData()
	if err != nil || data.ClusterID == 0 {
		return outcome, errors.Join(err, fmt.Errorf("etcdutl left no member's data in %s", staging))
	}
	model := filepath.Join(dataDir, "member")
	if _, err := os.Stat(model); err != nil {
		model = dataDir
	}
	if err := ownLike(staging, model); err != nil {
		return outcome, err
	}
	earlier, err := readJournal(p.settings)
	if err != nil {
		return outcome, err
	}
	journal := Journal{Intent: p.Intent, ClusterID: data.ClusterID, Path: p.GivenPath, Earlier: earlier.lastFinished()}
	return etcdhost.Outcome{Changed: true}, journal.write(p.settings)
}

func (p performer) stop(ctx context.Context) error {
	if !p.inPod {
		return p.Stop(ctx, p.settings)
	}
	if _, err := p.eachPod((*staticpod.Pod).Park, "etcd"); err != nil {
		return err
	}
	return p.AwaitUnused(ctx, p.settings)
}

func (p performer) swap(ctx context.Context) (outcome etcdhost.Outcome, err error) {
	if isStaged, err := p.isStaged(); err != nil || !isStaged {
		return outcome, errors.Join(err, fmt.Errorf("the restored data in %s is gone: run again", stagingDir(p.settings)))
	}
	if data, err := p.settings.ReadData(); err != nil || data.InUse { // the host may have restarted since the stop
		if err := errors.Join(err, p.stop(ctx)); err != nil {
			return outcome, err
		}
	}
	if !p.inPod {
		if _, err := p.WriteSettings(ctx, p.Settings); err != nil {
			return outcome, err
		}
	}
	aside, err := p.settings.SetDataAside("before-restore", p.Clock.Now())
	if err != nil {
		return outcome, err
	} else if outcome.Changed = true; aside != "" {
		outcome.Note = "The old data is now " + aside
	}
	dataDir, staging := p.settings[etcdhost.DataDir], stagingDir(p.settings)
	if err := os.Rename(filepath.Join(staging, "member"), filepath.Join(dataDir, "member")); err != nil {
		return outcome, err
	}
	return outcome, safefile.SyncDir(dataDir)
}

func (p performer) start(ctx context.Context) (etcdhost.Outcome, error) {
	if p.inPod {
		return p.eachPod((*staticpod.Pod).Unpark, "etcd")
	}
	if err := p.Enable(ctx); err != nil {
		return etcdhost.Outcome{}, err
	}
	if data, err := p.settings.ReadData(); err != nil || data.InUse {
		return etcdhost.Outcome{}, err
	}
	return etcdhost.Outcome{Changed: true}, p.Start()
}

// awaitMember also sees that it has the one list of members. A member that forced a cluster of its own is healthy too.
func (p performer) awaitMember(ctx context.Context) error {
	if err := p.AwaitHealthy(ctx, p.settings); err != nil {
		return err
	}
	client, _, err := p.settings.Connect(ctx)
	if err != nil {
		return err
	}
	members, err := client.Members(ctx)
	if err != nil {
		return err
	}
	var listed []string
	for _, member := range members {
		listed = append(listed, member.PeerURLs...)
	}
	if slices.Sort(listed); len(members) != p.MemberCount {
		return fmt.Errorf("the restored etcd should have %d members, and this one knows only %s, so the control plane "+
			"stays stopped. See its log and its settings, and then run again with -e etcd_restore_again=true",
			p.MemberCount, strings.Join(listed, ", "))
	}
	return nil
}

func (p performer) finish() error {
	journal, err := readJournal(p.settings)
	if err != nil || journal == nil {
		return err
	}
	if filepath.Clean(p.GivenPath) != p.copyPath() { // or it may be the user's only snapshot
		err = os.RemoveAll(p.copyPath())
	}
	if err := errors.Join(err, os.RemoveAll(stagingDir(p.settings))); err != nil {
		return err
	}
	journal.Finished, journal.Earlier = true, nil
	return journal.write(p.settings)
}

// eachPod passes over a pod that the host does not have.
func (m Machine) eachPod(act func(*staticpod.Pod) (bool, error), names ...string) (etcdhost.Outcome, error) {
	var outcome etcdhost.Outcome
	for _, name := range names {
		pod, err := m.pod(name)
		changed := false
		if err == nil && pod.Manifest != nil {
			changed, err = act(pod)
		}
		if outcome.Changed = outcome.Changed || changed; err != nil {
			return outcome, err
		}
	}
	return outcome, nil
}

func checkSole(pod *staticpod.Pod) (bool, error) { return false, pod.CheckSole() }

// parkPods stops the controller manager and the scheduler too, since their caches would outlive the restore.
func (m Machine) parkPods(ctx context.Context) (etcdhost.Outcome, error) {
	outcome, err := m.eachPod((*staticpod.Pod).Park, kubeadm.ControlPlanePods()...)
	if err == nil {
		awaitGone := func(pod *staticpod.Pod) (bool, error) { return false, pod.AwaitGone(ctx, m.Limit) }
		_, err = m.eachPod(awaitGone, kubeadm.ControlPlanePods()...)
	}
	return outcome, err
}

// awaitAPIServer passes over one that names no member of today. It cannot be ready until its endpoints follow.
func (m Machine) awaitAPIServer(ctx context.Context) error {
	manifest := m.manifestOf("kube-apiserver")
	flags, err := pointers.ReadAPIServer(manifest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	config, err := flags.EtcdFiles.TLS()
	if err != nil {
		return err
	}
	isLive := func(link string) bool { return etcd.Access{TLS: config}.At(link).Ping(ctx) == nil }
	server, err := staticpod.Open(manifest)
	if err != nil || !slices.ContainsFunc(flags.EtcdServers, isLive) {
		return err
	}
	checkReady := func() error { return server.CheckReady(ctx, server.ReadyURL) }
	if err := clock.Await(ctx, m.Clock, m.Limit, checkReady); err != nil {
		return fmt.Errorf("etcd is restored, but kube-apiserver was not ready within %s. See its log, and run again to "+
			"finish: %w", m.Limit, err)
	}
	return nil
}
