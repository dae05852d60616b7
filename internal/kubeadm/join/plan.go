package join

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/kubeadm/stacked"
)

// firstEtcdJoinPhase is the first minor version with the phase etcd-join, which a feature gate puts in the other's place.
const firstEtcdJoinPhase = 31

// situation is everything that a plan depends on.
type situation struct {
	host       *host
	state      State
	present    func(path string) bool
	leftovers  []string
	loneKeys   []string
	minor      int // kubeadm's version
	caCertPath string
	dataDir    string // of a stacked etcd, on a control plane
	etcd       stacked.Plan
}

// plan is one attempt, in the order in which it is applied.
type plan struct {
	StopKubelet    bool
	RemoveMember   *stacked.Member
	MoveAside      []string
	BackUp         []string // what kubeadm will overwrite, and no attempt is known to have made
	Remove         []string
	RestartKubelet bool
	Promote        *stacked.Member
	Kubeadm        []string // its arguments, less --config; none when it has nothing left to do
}

func decide(s situation, o *Options) (plan, error) {
	p := plan{RemoveMember: s.etcd.Remove, StopKubelet: s.etcd.MoveAside || s.state == HalfJoined && !s.host.bootstrapped()}
	if s.etcd.MoveAside {
		// The manifest goes first: on an empty directory, a first member's would found a new cluster.
		p.MoveAside = only(s.present, o.Layout.manifest("etcd"), filepath.Join(s.dataDir, "member"))
	}
	if s.host.bootstrapped() {
		return resume(p, s, o), nil
	}
	if s.host.identity == nil {
		if o.ExternalCA && s.present(o.Layout.kubeletConf()) {
			return plan{}, errors.New(o.Layout.kubeletConf() + " holds no working certificate, and with an external CA only you can issue one: replace it, and run again")
		}
		p.MoveAside = append(p.MoveAside, only(s.present, o.Layout.kubeletConf(), o.Layout.kubeletCert())...)
	}
	// With an etcd member added, the files are whole, and the cluster's quorum may rest on them.
	if s.etcd.Own == nil {
		p.Remove, p.MoveAside = s.leftovers, append(p.MoveAside, s.loneKeys...)
	}
	stays := func(path string) bool { return s.present(path) && !slices.Contains(p.Remove, path) }
	done := donePhases(s, o, stays)
	p.Kubeadm, p.BackUp = joinArgs(o, done, explainedChecks(s, o)), overwrittenManifests(s, o, done)
	if s.host.configured && !s.host.unfinished {
		p.BackUp = append(p.BackUp, only(s.present, o.Layout.kubeletConfig(), o.Layout.kubeletFlags())...)
	}
	return p, nil
}

func overwrittenManifests(s situation, o *Options, done []string) []string {
	if !o.ControlPlane || slices.Contains(done, "control-plane-prepare") {
		return nil
	}
	theirs := func(path string) bool { return s.present(path) && !slices.Contains(s.leftovers, path) }
	return only(theirs, o.Layout.controlPlaneManifests()...)
}

// resume finishes a join whose kubelet is in. kubeadm refuses to run kubelet-start again, because the Node is Ready.
func resume(p plan, s situation, o *Options) plan {
	p.RestartKubelet = true
	if !o.ControlPlane {
		return p
	}
	own, done := s.etcd.Own, donePhases(s, o, s.present)
	added := own != nil && s.present(o.Layout.manifest("etcd"))
	// Older versions, such as 1.29.4, hang on adding a learner that is already there. So it is promoted
	// here or, when this join added it and it never started, taken back for kubeadm to add again.
	if own != nil && own.IsLearner {
		if added {
			p.Promote = own
		} else if own.Name == "" && (s.host.unfinished || o.RemoveStaleMember) {
			p.RemoveMember = own
		}
	}
	if s.dataDir != "" && !added || !slices.Contains(done, "control-plane-prepare") {
		p.Kubeadm, p.BackUp = joinArgs(o, append(done, "preflight", "kubelet-start"), nil), overwrittenManifests(s, o, done)
	} else if o.wantsMark() {
		p.Kubeadm = []string{"join", "phase", "control-plane-join", "mark-control-plane"}
	}
	return p
}

func donePhases(s situation, o *Options, present func(string) bool) []string {
	var phases []string
	prepared := slices.Concat(o.Layout.controlPlaneManifests(), o.Layout.controlPlaneKubeconfigs())
	if o.ControlPlane && len(only(present, prepared...)) == len(prepared) {
		phases = append(phases, "control-plane-prepare")
	}
	if s.etcd.Own != nil {
		phases = append(phases, "check-etcd") // it would wait on this host's own member
	}
	// Writing a voting member's manifest again would lose its settings, and restart it.
	if own := s.etcd.Own; own != nil && own.Name != "" && !own.IsLearner && present(o.Layout.manifest("etcd")) {
		phases = append(phases, "control-plane-join/etcd")
		if s.minor >= firstEtcdJoinPhase {
			phases = append(phases, "etcd-join")
		}
	}
	return phases
}

// explainedChecks names the preflight checks that would fail only on what is known to be harmless.
// All others still run.
func explainedChecks(s situation, o *Options) []string {
	check := func(kind, path string) string { return kind + "-" + strings.ReplaceAll(path, "/", "-") }
	checks := []string{check("DirAvailable", o.Layout.manifestDir())}
	files := []string{s.caCertPath, o.Layout.kubeletConf(), o.Layout.bootstrapConf()}
	if o.ControlPlane {
		files = slices.Concat(files, o.Layout.controlPlaneManifests(), []string{o.Layout.manifest("etcd")})
	}
	for _, path := range only(s.present, files...) {
		checks = append(checks, check("FileAvailable", path))
	}
	if s.dataDir != "" && (s.etcd.MoveAside || s.etcd.Own != nil || !s.present(filepath.Join(s.dataDir, "member"))) {
		checks = append(checks, check("DirAvailable", s.dataDir))
	}
	// The static pods of an earlier try outlive its kubelet.
	if o.ControlPlane && s.state == HalfJoined && s.host.configured {
		checks = append(checks, fmt.Sprint("Port-", o.BindPort), "Port-10257", "Port-10259")
	}
	if s.etcd.Own != nil {
		checks = append(checks, "Port-2379", "Port-2380")
	}
	return checks
}

func joinArgs(o *Options, skip, ignore []string) []string {
	args := []string{"join"}
	if skip = slices.Concat(o.SkipPhases, skip); len(skip) > 0 {
		args = append(args, "--skip-phases="+strings.Join(skip, ","))
	}
	ignore = slices.Concat(o.IgnorePreflight, ignore)
	if slices.ContainsFunc(ignore, func(check string) bool { return strings.EqualFold(check, "all") }) {
		ignore = []string{"all"} // kubeadm refuses "all" beside a name
	}
	if len(ignore) > 0 {
		args = append(args, "--ignore-preflight-errors="+strings.Join(ignore, ","))
	}
	return args
}

func only(keep func(string) bool, paths ...string) []string {
	var kept []string
	for _, path := range paths {
		if keep(path) {
			kept = append(kept, path)
		}
	}
	return kept
}
