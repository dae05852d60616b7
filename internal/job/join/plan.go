package join

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/system/etcd"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/stacked"
)

// situation is everything that a plan depends on.
type situation struct {
	host          *host
	state         State
	exists        func(path string) bool
	leftovers     []string
	loneKeys      []string
	missingPhases []string // those of [phasesOfARepair] that the host's kubeadm lacks
	caCertPath    string
	etcdDataDir   string // of a stacked etcd, on a control plane
	etcd          stacked.Plan
}

// plan is one attempt, in the order in which it is applied.
type plan struct {
	StopKubelet  bool
	RemoveMember *etcd.Member
	MoveAside    []string
	BackUp       []string // what kubeadm will overwrite, and no attempt is known to have made
	Remove       []string
	Resumes      bool // the kubelet has its certificate, so it is only restarted
	Promote      *etcd.Member
	Kubeadm      *kubeadm.Join // nil when kubeadm has nothing left to do
}

// phasesOfARepair lists every phase that a plan can name.
func phasesOfARepair() []string {
	return []string{
		kubeadm.PhasePreflight, kubeadm.PhaseControlPlanePrepare, kubeadm.PhaseCheckEtcd, kubeadm.PhaseKubeletStart,
		kubeadm.PhaseEtcdJoin, kubeadm.PhaseOldEtcdJoin, kubeadm.PhaseMarkControlPlane,
	}
}

func decide(s situation, o *Options) (plan, error) {
	p := plan{
		RemoveMember: s.etcd.Remove,
		StopKubelet:  s.etcd.MoveAside || s.state == HalfJoined && !s.host.isBootstrapped(),
	}
	if s.etcd.MoveAside {
		// The manifest goes first: on an empty directory, a first member's would found a new cluster.
		p.MoveAside = filter(s.exists, o.Layout.Manifest("etcd"), filepath.Join(s.etcdDataDir, "member"))
	}
	if s.host.isBootstrapped() {
		p.resume(s, o)
	} else if err := p.startOver(s, o); err != nil {
		return plan{}, err
	}
	if p.Kubeadm != nil {
		for _, phase := range append([]string{p.Kubeadm.OnlyPhase}, p.Kubeadm.SkipPhases...) {
			if slices.Contains(s.missingPhases, phase) {
				return plan{}, fmt.Errorf("this host's kubeadm has no phase %s, without which its join cannot be finished "+
					"safely, so it was left alone: use a kubeadm that this collection supports", phase)
			}
		}
	}
	return p, nil
}

// startOver plans a join from its beginning, for a host whose kubelet has not got in.
func (p *plan) startOver(s situation, o *Options) error {
	if s.host.identity == nil {
		if o.ExternalCA && s.exists(o.Layout.KubeletConf()) {
			return fmt.Errorf("%s holds no working certificate, and with an external CA only you can issue one: "+
				"replace it, and run again", o.Layout.KubeletConf())
		}
		p.MoveAside = append(p.MoveAside, filter(s.exists, o.Layout.KubeletConf(), o.Layout.KubeletCert())...)
	}
	// With an etcd member added, the files are whole, and the cluster's quorum may rest on them.
	if s.etcd.Own == nil {
		p.Remove, p.MoveAside = s.leftovers, append(p.MoveAside, s.loneKeys...)
	}
	stays := func(path string) bool { return s.exists(path) && !slices.Contains(p.Remove, path) }
	done := donePhases(s, o, stays)
	p.Kubeadm = &kubeadm.Join{
		SkipPhases:      slices.Concat(o.SkipPhases, done),
		IgnorePreflight: slices.Concat(o.IgnorePreflight, explainedChecks(s, o)),
	}
	p.BackUp = overwrittenManifests(s, o, done)
	if s.host.hasKubeletSettings && !s.host.hasJournal {
		p.BackUp = append(p.BackUp, filter(s.exists, o.Layout.KubeletSettings()...)...)
	}
	return nil
}

// resume plans the rest of a join whose kubelet is in. kubeadm refuses to run kubelet-start again for a Ready Node.
func (p *plan) resume(s situation, o *Options) {
	if p.Resumes = true; !o.ControlPlane {
		return
	}
	own, done := s.etcd.Own, donePhases(s, o, s.exists)
	hasMember := own != nil && s.exists(o.Layout.Manifest("etcd"))
	// Older versions, such as 1.29.4, hang on adding a learner that is already there. So it is promoted
	// here or, when this join added it and it never started, taken back for kubeadm to add again.
	if own != nil && own.IsLearner {
		if hasMember {
			p.Promote = own
		} else if own.Name == "" && (s.host.hasJournal || o.RemoveStaleMember) {
			p.RemoveMember = own
		}
	}
	lacksMember := s.etcdDataDir != "" && !hasMember
	if lacksMember || !slices.Contains(done, kubeadm.PhaseControlPlanePrepare) {
		p.Kubeadm = &kubeadm.Join{
			SkipPhases:      slices.Concat(o.SkipPhases, done, []string{kubeadm.PhasePreflight, kubeadm.PhaseKubeletStart}),
			IgnorePreflight: o.IgnorePreflight,
		}
		p.BackUp = overwrittenManifests(s, o, done)
	} else if o.wantsControlPlaneLabel() {
		p.Kubeadm = &kubeadm.Join{OnlyPhase: kubeadm.PhaseMarkControlPlane}
	}
}

func overwrittenManifests(s situation, o *Options, done []string) []string {
	if !o.ControlPlane || slices.Contains(done, kubeadm.PhaseControlPlanePrepare) {
		return nil
	}
	isUsers := func(path string) bool { return s.exists(path) && !slices.Contains(s.leftovers, path) }
	return filter(isUsers, o.Layout.ControlPlaneManifests()...)
}

// donePhases lists the phases that must not run again, given the files that stay.
func donePhases(s situation, o *Options, stays func(path string) bool) []string {
	var phases []string
	prepared := slices.Concat(o.Layout.ControlPlaneManifests(), o.Layout.ControlPlaneKubeconfigs())
	if o.ControlPlane && len(filter(stays, prepared...)) == len(prepared) {
		phases = append(phases, kubeadm.PhaseControlPlanePrepare)
	}
	own := s.etcd.Own
	if own == nil {
		return phases
	}
	phases = append(phases, kubeadm.PhaseCheckEtcd) // it would wait on this host's own member
	// Writing a voting member's manifest again would lose its settings, and restart it.
	if own.Name != "" && !own.IsLearner && stays(o.Layout.Manifest("etcd")) {
		phases = append(phases, etcdPhases(s)...)
	}
	return phases
}

// etcdPhases names the phases in which this kubeadm can add a member. Some have both, and a feature gate chooses.
func etcdPhases(s situation) []string {
	known := []string{kubeadm.PhaseOldEtcdJoin, kubeadm.PhaseEtcdJoin}
	if has := filter(func(phase string) bool { return !slices.Contains(s.missingPhases, phase) }, known...); has != nil {
		return has
	}
	return known // which decide refuses, since the member would be added in a phase that we do not know
}

// explainedChecks names the preflight checks that would fail only on what is known to be harmless.
// All others still run.
func explainedChecks(s situation, o *Options) []string {
	check := func(kind, path string) string { return kind + "-" + strings.ReplaceAll(path, "/", "-") }
	checks := []string{check("DirAvailable", o.asKubeadmSees(o.Layout.ManifestDir()))}
	files := []string{s.caCertPath, o.Layout.KubeletConf(), o.Layout.BootstrapConf()}
	if o.ControlPlane {
		files = slices.Concat(files, o.Layout.ControlPlaneManifests(), []string{o.Layout.Manifest("etcd")})
	}
	for _, path := range filter(s.exists, files...) {
		if path != s.caCertPath { // that one it has from us
			path = o.asKubeadmSees(path)
		}
		checks = append(checks, check("FileAvailable", path))
	}
	dataIsExplained := s.etcd.MoveAside || s.etcd.Own != nil || !s.exists(filepath.Join(s.etcdDataDir, "member"))
	if s.etcdDataDir != "" && dataIsExplained {
		checks = append(checks, check("DirAvailable", s.etcdDataDir))
	}
	// The static pods of an earlier try outlive its kubelet.
	if o.ControlPlane && s.state == HalfJoined && s.host.hasKubeletSettings {
		checks = append(checks, fmt.Sprint("Port-", o.BindPort), "Port-10257", "Port-10259")
	}
	if s.etcd.Own != nil {
		checks = append(checks, "Port-2379", "Port-2380")
	}
	return checks
}

func filter(keep func(string) bool, all ...string) []string {
	var kept []string
	for _, each := range all {
		if keep(each) {
			kept = append(kept, each)
		}
	}
	return kept
}
