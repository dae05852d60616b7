// Package kubeadmleave is the job kubeadm_leave. The work is in internal/job/leave.
//
// The named hosts and the control plane are inspected. One remaining control-plane host, the admin, then plans, and
// does all that needs the cluster.
package kubeadmleave

import (
	"cmp"
	"slices"

	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/leave"
	"keelson/modules/kubeadmendpoints"
)

// Job takes hosts out of the cluster.
var Job = actual.job(kubeadmendpoints.Real)

var actual = newActions(func(string) leave.Machine { return leave.ThisMachine() })

// follower is [kubeadmendpoints.Follower].
type follower interface {
	CheckHosts(*runner.Job, kubeadmendpoints.Leaving) error
	Follow(*runner.Job, kubeadmendpoints.Settings, kubeadmendpoints.Leaving) (kubeadmendpoints.Outcome, error)
}

func (a actions) job(endpoints follower) *runner.Definition {
	spec := runner.Spec{Name: "kubeadm_leave", WaitsFor: []string{"etcd_restore"}}
	return runner.Define(spec, func(job *runner.Job, r *request) error { return a.remove(job, r, endpoints) })
}

type request struct {
	runner.Request
	kubeadmendpoints.Settings
	Wishes wishes `from:"variables" of:"target"`
}

type statistic struct {
	Left         []string `json:"left"`
	KeysOutThere []string `json:"keys_out_there"` // the hosts that may still have the CA keys
}

func (a actions) remove(job *runner.Job, r *request, endpoints follower) error {
	totals := statistic{[]string{}, []string{}}
	job.Publish(&totals)
	hosts, err := r.Wishes.leavers(job.Inventory)
	if err != nil {
		return err
	}
	job.About(hosts...)
	r.Wishes.warnOfUnread(job)
	found, err := runner.Plan(job, func() (situation, error) { return a.survey(job, hosts) })
	if err != nil {
		return err
	}
	admin := found.admin
	order := adminOrder{Remaining: found.remaining, APITimeout: r.Wishes.APITimeout.Value(), Drain: r.Wishes.drain()}
	order.Departures, err = a.plan.Ask(job, admin, "check that the hosts may leave",
		planOrder{order, found.leavers, job.Inventory.Cluster})
	if err != nil {
		return err
	}
	leaving := leavingOf(hosts, order.Departures)
	if len(leaving.Names) > 0 {
		if err := endpoints.CheckHosts(job, leaving); err != nil {
			return err
		}
	}

	job.Begin(r.Wishes.toFinish(hosts)...)
	if slices.ContainsFunc(order.Departures, func(d leave.Departure) bool { return d.Drains }) {
		if _, err := a.drain.Ask(job, admin, "drain the live hosts", order); err != nil {
			return err
		}
	}
	// This comes before the members go, since a host's API server stops working with its stacked member.
	if len(leaving.Names) > 0 {
		if _, err := endpoints.Follow(job, r.Settings, leaving); err != nil {
			return err
		}
	}
	retirement, err := a.removeMembers.Ask(job, admin, "remove the stacked etcd members", order)
	if err != nil {
		return err
	}
	alive := operation.Without(hosts, leaving.Dead)
	retirements := a.retire.OnEach(alive, "stop kubelet and set its state aside", retirement)
	if err := job.Together("Stop the hosts that answer, and set their state aside", retirements...); err != nil {
		return err
	}
	if _, err := a.deleteNodes.Ask(job, admin, "delete the Nodes", order); err != nil {
		return err
	}

	retired := map[string]leave.Work{}
	for _, step := range retirements {
		retired[step.Host] = a.retire.ReplyOf(step)
	}
	for _, d := range order.Departures {
		totals.add(job, d, retired[d.Name])
	}
	return nil
}

func leavingOf(hosts []string, departures []leave.Departure) kubeadmendpoints.Leaving {
	leaving := kubeadmendpoints.Leaving{Hosts: hosts}
	for _, d := range departures {
		if !d.Retires {
			leaving.Dead = append(leaving.Dead, d.Name)
		}
		if d.WasControlPlane {
			leaving.Names = slices.Concat(leaving.Names, []string{cmp.Or(d.Node, d.Name)}, d.Addresses)
			if d.Member != nil {
				leaving.Names = append(leaving.Names, match.HostsOf(d.Member.PeerURLs...)...)
			}
		}
	}
	return leaving
}
