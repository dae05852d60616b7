package join

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"keelson/internal/job/join/carry"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/stacked"
)

// A phase is one step of an attempt.
type phase struct {
	name    string // what a failure is reported under: kubeadm's name for that part of a join, where it has one
	run     func(*attempt, context.Context) error
	hasWork func(*attempt) bool // nil for a phase that always runs
}

// The names of the phases that kubeadm has no name for.
const (
	phaseDiscovery = "discovery"
	phasePrepare   = "prepare"
	phaseFinish    = "finish"
)

// planning changes nothing. So no change is made unless the cluster has answered.
func planning() []phase {
	return []phase{
		{phaseDiscovery, (*attempt).observeHost, nil},
		{phaseDiscovery, (*attempt).discoverCluster, nil},
		{phasePrepare, (*attempt).checkSameCA, nil},
		{kubeadm.PhaseDownloadCerts, (*attempt).findSharedFiles, (*attempt).isControlPlane},
		{phasePrepare, (*attempt).planCarriedFiles, (*attempt).isControlPlane},
		{kubeadm.PhaseCheckEtcd, (*attempt).surveyEtcd, (*attempt).hasStackedEtcd},
		{phasePrepare, (*attempt).makePlan, nil},
	}
}

// stopping takes the kubelet out of the way, for a plan that asks for it.
func stopping() []phase {
	return []phase{
		// A Ready Node may be this very kubelet's, running on a certificate that kubelet.conf does not name.
		{kubeadm.PhaseKubeletStart, (*attempt).awaitFreeName, (*attempt).kubeletMayBeAtWork},
		// A disk that takes no write must not cost a running kubelet.
		{phasePrepare, (*attempt).writeConfiguration, nil},
		{phasePrepare, (*attempt).stopKubelet, nil},
	}
}

// applying carries out the plan. Each change is one removal, rename or write, so a kill between two loses nothing.
func applying() []phase {
	return []phase{
		{kubeadm.PhaseKubeletStart, (*attempt).awaitFreeName, (*attempt).needsFreeName},
		{phasePrepare, (*attempt).writeConfiguration, (*attempt).needsConfiguration},
		{kubeadm.PhaseCheckEtcd, (*attempt).removeMember, func(a *attempt) bool { return a.plan.RemoveMember != nil }},
		{phasePrepare, (*attempt).clearTheWay, nil},
		{phasePrepare, (*attempt).linkConfigDir, nil},
		{phasePrepare, (*attempt).placeCarriedFiles, nil},
		{phasePrepare, (*attempt).placeSharedFiles, nil},
		{phasePrepare, (*attempt).enableKubelet, nil},
		{phasePrepare, (*attempt).restartKubelet, func(a *attempt) bool { return a.plan.Resumes }},
		{kubeadm.PhaseOldEtcdJoin, (*attempt).promoteMember, func(a *attempt) bool { return a.plan.Promote != nil }},
		{phasePrepare, (*attempt).runKubeadm, func(a *attempt) bool { return a.plan.Kubeadm != nil }},
	}
}

// finishing waits for what kubeadm does not always wait for, and closes the journal.
func finishing() []phase {
	return []phase{
		{phaseFinish, (*attempt).awaitNode, nil},
		{kubeadm.PhaseWaitControlPlane, (*attempt).awaitControlPlane, (*attempt).resumedAControlPlane},
		{phaseFinish, (*attempt).annotateCRISocket, nil},
		{phaseFinish, (*attempt).pointNewKubelet, nil},
		{phaseFinish, (*attempt).giveRootAKubeconfig, nil},
		{phaseFinish, (*attempt).closeJournal, nil},
		{phaseFinish, (*attempt).awaitReady, nil},
	}
}

// attempt is one try at joining: what was observed for it, and the plan made from that.
type attempt struct {
	*joiner
	state    State
	journal  *journal
	cluster  *cluster
	shared   sharedFiles
	carried  carry.Plan
	members  stacked.Members
	etcdPlan stacked.Plan
	plan     plan

	wroteConfiguration bool
	failedPhase        string
}

// try runs the phases in order.
func (a *attempt) try(ctx context.Context) error {
	if err := a.runPhases(ctx, planning()); err != nil {
		return err
	}
	if a.plan.StopKubelet {
		// The plan is made again, since the kubelet may have got its certificate just before it stopped.
		if err := a.runPhases(ctx, append(stopping(), planning()...)); err != nil {
			return err
		}
	}
	if err := a.runPhases(ctx, applying()); err != nil || a.Check {
		return err
	}
	return a.runPhases(ctx, finishing())
}

func (a *attempt) runPhases(ctx context.Context, phases []phase) error {
	for _, phase := range phases {
		if phase.hasWork != nil && !phase.hasWork(a) {
			continue
		}
		if err := phase.run(a, ctx); err != nil {
			a.failedPhase = phase.name
			if failure, ok := errors.AsType[*kubeadm.Failure](err); ok && failure.Phase != "" {
				a.failedPhase = failure.Phase
			}
			return err
		}
	}
	return nil
}

func (a *attempt) isControlPlane() bool { return a.ControlPlane }

func (a *attempt) hasStackedEtcd() bool {
	return a.ControlPlane && a.cluster.config.Etcd.External == nil
}

func (a *attempt) needsFreeName() bool { return !a.plan.Resumes && !a.Check }

func (a *attempt) kubeletMayBeAtWork() bool { return a.needsFreeName() && !a.host.hasJournal }

func (a *attempt) needsConfiguration() bool { return a.plan.Kubeadm != nil && !a.wroteConfiguration }

func (a *attempt) resumedAControlPlane() bool {
	return a.plan.Resumes && a.ControlPlane && a.host.hasManifests && !a.skips(kubeadm.PhaseWaitControlPlane)
}

func (a *attempt) observeHost(ctx context.Context) (err error) {
	if a.host, err = observe(ctx, a.Options); err != nil {
		return err
	}
	if a.journal, err = readJournal(a.Layout); err != nil {
		return err
	}
	a.state, _, err = classify(a.host, a.Options)
	return err
}

func (a *attempt) makePlan(context.Context) (err error) {
	s := situation{
		host:          a.host,
		state:         a.state,
		exists:        exists,
		leftovers:     a.journal.leftovers(),
		loneKeys:      a.journal.loneKeys(),
		missingPhases: a.missingPhases,
		caCertPath:    a.caCertPath(),
		etcd:          a.etcdPlan,
	}
	if a.hasStackedEtcd() {
		s.etcdDataDir = a.cluster.config.Etcd.Local.DataDir
	}
	a.plan, err = decide(s, a.Options)
	return err
}

func (a *attempt) runKubeadm(ctx context.Context) error {
	return a.change("run kubeadm "+strings.Join(a.plan.Kubeadm.Args(a.ConfigPath), " "), func() error {
		if err := a.journal.begin(a.filesThatKubeadmWrites()); err != nil {
			return err
		}
		err := a.Kubeadm.Join(ctx, a.ConfigPath, *a.plan.Kubeadm)
		failure, failed := errors.AsType[*kubeadm.Failure](err)
		if failed && failure.Phase == kubeadm.PhasePreflight && !a.host.hasJournal {
			return errors.Join(err, os.Remove(a.journal.path)) // nothing has begun
		}
		return errors.Join(err, a.journal.end())
	})
}

func (a *attempt) closeJournal(context.Context) error {
	if err := errors.Join(os.RemoveAll(a.Layout.BootstrapConf()), os.RemoveAll(a.journal.path)); err != nil {
		return fmt.Errorf("cannot tidy up after the join: %w", err)
	}
	return nil
}
