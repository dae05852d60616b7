package kubeadmcerts

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/kubecerts"
)

type plan struct {
	expired, down, serving, names []*runner.Step

	byHost   map[string]kubecerts.Plan
	problems map[string]string // why a host has no plan
}

func (p *plan) HasWork() bool { return len(p.down)+len(p.serving)+len(p.names) > 0 }

type planner struct {
	actions
	*plan
	job      *runner.Job
	settings map[string]settings
	findings map[string]finding
	now      time.Time
}

// plan looks at the hosts outside the play too, so that their API servers are known.
func (a actions) plan(job *runner.Job, hosts map[string]settings) (*plan, error) {
	p := planner{actions: a, job: job, settings: hosts}
	p.plan = &plan{byHost: map[string]kubecerts.Plan{}, problems: map[string]string{}}
	var err error
	p.findings, err = runner.Survey(job, a.inspect, job.Inventory.ControlPlane,
		func(host string) settings { return hosts[host] })
	if err != nil {
		return nil, err
	}
	p.now = job.Now()
	var signers []string // the hosts whose API server's certificate is ours to make
	for _, host := range job.Inventory.Batch {
		found, isControlPlane := p.findings[host]
		switch {
		case found.State != nil:
			if p.add(host) && !hosts[host].ExternalCA && !found.State.ExternalCA {
				signers = append(signers, host)
			}
		case found.Unknown() != "":
			p.problems[host] = found.Unknown()
		case isControlPlane:
			job.Warnf("%s has no control plane, and so no certificates: keelson.kube.kubeadm_join sets it up", host)
		}
	}
	p.warnOfKubespray(signers)
	p.addNames(signers)
	return p.plan, nil
}

// add reports whether the host has a plan.
func (p planner) add(host string) bool {
	found, own := p.findings[host], p.settings[host]
	policy := kubecerts.Policy{
		Now: p.now, RenewDays: own.RenewDays, Names: found.Names, ExternalCA: own.ExternalCA, Force: own.Force,
	}
	hostPlan, err := kubecerts.NewPlan(found.State, policy)
	if err != nil {
		p.problems[host] = err.Error()
		return false
	}
	p.byHost[host] = hostPlan
	if p.warn(host, hostPlan); !hostPlan.HasWork() {
		return true
	}
	turn := renewal{Settings: own, Renewals: hostPlan.Renewals, Validity: p.validity(host), Restarts: hostPlan.Restarts}
	if hostPlan.Expired {
		files := turn
		files.Restarts, turn.Renewals = nil, nil
		isEtcd := func(r kubecerts.Restart) bool { return r.Pod == kubecerts.Etcd }
		files.WakesEtcd = slices.ContainsFunc(turn.Restarts, isEtcd)
		p.expired = append(p.expired, p.renew.On(host, "renew the files on "+host, files))
	}
	if p.isDown(host) { // it waits for no other
		p.down = append(p.down, p.renew.On(host, "bring back "+host, turn))
		return true
	}
	for _, other := range p.job.Inventory.ControlPlane {
		switch found := p.findings[other]; {
		case other == host || found.State == nil:
		case p.isDown(other):
			turn.Peers.Down = append(turn.Peers.Down, found.APIServer.ReadyURL)
		default:
			turn.Peers.Ready = append(turn.Peers.Ready, found.APIServer.ReadyURL)
		}
	}
	p.serving = append(p.serving, p.renew.On(host, "renew and restart "+host, turn))
	return true
}

func (p planner) warn(host string, plan kubecerts.Plan) {
	for _, warning := range plan.Warnings {
		p.job.Warnf("%s: %s", host, warning)
	}
	if reason := p.findings[host].NotReady; reason != "" && !plan.HasWork() {
		p.job.Warnf("%s: its API server is not ready, and there is nothing to renew there (%s)", host, reason)
	}
	days := int(cmp.Or(p.validity(host), kubecerts.Year).Hours() / 24)
	for _, renewal := range plan.Renewals {
		if renewal.Ends.After(p.now.AddDate(0, 0, days+1)) {
			p.job.Warnf("%s: a certificate that ends on %s gives way to one of %d days. Set kubeadm_certs_validity for a "+
				"longer one", host, kubecerts.Day(renewal.Ends), days)
			break
		}
	}
	if window := p.settings[host].RenewDays; window >= days {
		p.job.Warnf("kubeadm_certs_renew_days (%d) is not less than a certificate's life (%d days), "+
			"so every run renews them all", window, days)
	}
}

// stored returns the ConfigMap as the first host saw it that could, and that host.
func (p planner) stored(hosts []string) (*kubecerts.Stored, string) {
	for _, host := range hosts {
		if stored := p.findings[host].Stored; stored != nil {
			return stored, host
		}
	}
	return nil, ""
}

func (p planner) validity(host string) time.Duration {
	stored, _ := p.stored(p.job.Inventory.ControlPlane)
	return cmp.Or(p.settings[host].validity(), cmp.Or(stored, &kubecerts.Stored{}).Validity)
}

// isDown counts a host with an expired certificate too, since it serves only those who were connected before.
func (p planner) isDown(host string) bool {
	found := p.findings[host]
	return found.NotReady != "" || found.State.HasExpired(p.now)
}

// addNames has one host bring certSANs up to date.
func (p planner) addNames(signers []string) {
	var names []string
	for _, host := range signers {
		found := p.findings[host]
		names = append(names, operation.Without(found.Names, []string{found.State.Advertised})...) // kubeadm adds that
	}
	add := func(host string, lacking []string) {
		order := naming{p.settings[host], names, lacking}
		p.names = append(p.names, p.storeNames.On(host, "bring certSANs up to date", order))
	}
	switch stored, through := p.stored(signers); {
	case len(names) == 0:
	case stored != nil:
		if lacking := stored.Lacks(names); len(lacking) > 0 {
			add(through, lacking)
		}
	case p.HasWork():
		add(signers[0], nil)
	default:
		p.job.Warnf("certSANs was not checked for %s, since no API server gave the ConfigMap kubeadm-config",
			strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "))
	}
}
