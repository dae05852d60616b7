// Package kubeadmcerts is the job kubeadm_certs. The work on a host is in internal/job/kubecerts.
package kubeadmcerts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"keelson/internal/engine/runner"
	"keelson/internal/job/kubecerts"
)

// Job renews what is due. It waits for no other job, since none can finish on certificates that have expired.
var Job = actual.job()

var actual = newActions(kubecerts.ThisHost)

func (a actions) job() *runner.Definition {
	return runner.Define(runner.Spec{Name: "kubeadm_certs"}, a.renewAll)
}

type request struct {
	runner.Request
	Hosts map[string]settings `from:"variables" of:"control_plane"`
}

type statistic struct {
	Renewed    map[string][]string `json:"renewed"`
	Restarted  map[string][]string `json:"restarted"`
	CertSANs   []string            `json:"added_to_cert_sans"`
	Unfinished []string            `json:"unfinished"`
}

func (a actions) renewAll(job *runner.Job, r *request) error {
	totals := statistic{map[string][]string{}, map[string][]string{}, []string{}, []string{}}
	job.Publish(&totals)
	if err := cmp.Or(job.Inventory.RequireControlPlane(), r.check()); err != nil {
		return err
	}
	planned, err := runner.Plan(job, func() (*plan, error) { return a.plan(job, r.Hosts) })
	if err != nil {
		return err
	}
	if planned.HasWork() {
		job.Begin(runner.Switch("kubeadm_certs_force", r.forcesAll()))
	}
	// No host whose certificates have expired is waited for before all have new ones, since none can come up alone.
	err = job.Together("Renew what has expired", planned.expired...)
	if err == nil {
		// The hosts that are down come first, so that the others have someone to take over from them.
		err = job.Do(slices.Concat(planned.down, planned.serving, planned.names)...)
	}
	a.sumUp(job, planned, &totals)
	return err
}

func (r *request) check() error {
	for _, host := range slices.Sorted(maps.Keys(r.Hosts)) {
		own := r.Hosts[host]
		if err := own.check(); err != nil {
			return fmt.Errorf("%s: %w", host, err)
		}
		r.Hosts[host] = own
	}
	return nil
}

// forcesAll is false where the inventory forces only some hosts, which it will do again with no -e.
func (r *request) forcesAll() bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(r.Hosts)), func(own settings) bool { return !own.Force })
}

func (a actions) sumUp(job *runner.Job, planned *plan, totals *statistic) {
	keptIn := map[string]string{}
	for _, step := range slices.Concat(planned.expired, planned.down, planned.serving) {
		done := a.renew.ReplyOf(step)
		if len(done.Renewed) > 0 {
			totals.Renewed[step.Host], keptIn[step.Host] = done.Renewed, done.KeptIn
		}
		if len(done.Restarted) > 0 {
			totals.Restarted[step.Host] = done.Restarted
		}
	}
	for _, step := range planned.names {
		totals.CertSANs = append(totals.CertSANs, a.storeNames.ReplyOf(step)...)
	}
	for _, host := range job.Inventory.ControlPlane {
		own, isPlanned := planned.byHost[host]
		switch problem := planned.problems[host]; {
		case problem != "":
			job.FailHost(host, "Its certificates were left as they are: "+problem)
			totals.Unfinished = append(totals.Unfinished, host)
		case !isPlanned:
		case len(totals.Renewed[host]) < len(own.Renewals) || len(totals.Restarted[host]) < len(own.Restarts):
			job.Say(host + ": not finished, so mend what is said here and run keelson.kube.kubeadm_certs again")
			totals.Unfinished = append(totals.Unfinished, host)
		case len(own.Warnings) > 0:
			job.Say(host + ": it needs more than this playbook does: see the warnings above")
		case !own.HasWork():
			job.Say(host + ": nothing is due; the soonest certificate ends on " + kubecerts.Day(own.Soonest))
		}
		if keptIn[host] != "" {
			job.Say(host + ": the old files are in " + keptIn[host])
		}
	}
}
