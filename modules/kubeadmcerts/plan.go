package kubeadmcerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/staticpod"
)

// work is a part of one host's plan.
type work struct {
	Renewals []kubecerts.Renewal
	Validity time.Duration
	Restarts []kubecerts.Restart
	Peers    staticpod.Peers
}

// A host gets some of these messages, each for the operation of that name.
type (
	expiredWork work
	reviveWork  work
	renewWork   work
	namesWork   struct {
		Names   []string
		Lacking []string // as far as is known
	}
)

// planned is a message for everyone: what the report compares the outcomes with.
type planned struct {
	Plans    map[string]kubecerts.Plan
	Problems map[string]string
}

type planRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Settings  map[string]settings `from:"all mail"`
	Findings  map[string]finding  `from:"all mail"`
}

type planReply struct {
	Lines   []string `json:"lines"`
	HasWork bool     `json:"has_work"`
}

func plan(run *operation.Run, r *planRequest) (_ planReply, err error) {
	if r.Findings, err = survey.Complete(r.Inventory.ControlPlane, r.Findings); err != nil {
		return planReply{}, err
	}
	reply, all := planReply{Lines: []string{}}, planned{map[string]kubecerts.Plan{}, map[string]string{}}
	var signers []string // the hosts whose API server's certificate is ours to make
	for _, host := range r.Inventory.Batch {
		found, isControlPlane := r.Findings[host]
		own := r.Settings[host]
		if found.State == nil {
			if found.Unknown() != "" {
				all.Problems[host] = found.Unknown()
			} else if isControlPlane {
				run.Warnf("%s has no control plane, and so no certificates: keelson.kube.kubeadm_join sets it up", host)
			}
			continue
		}
		policy := kubecerts.Policy{
			Now: time.Now(), RenewDays: own.RenewDays, Names: found.Names, ExternalCA: own.ExternalCA,
		}
		hostPlan, err := kubecerts.NewPlan(found.State, policy)
		if err != nil {
			all.Problems[host] = err.Error()
			continue
		}
		all.Plans[host] = hostPlan
		r.warn(run, host, hostPlan)
		r.order(run, host, hostPlan)
		reply.Lines = append(reply.Lines, describe(host, hostPlan)...)
		reply.HasWork = reply.HasWork || hostPlan.HasWork()
		if !own.ExternalCA && !found.State.ExternalCA {
			signers = append(signers, host)
		}
	}
	r.warnOfKubespray(run, signers)
	if lacking := r.orderNames(run, signers, reply.HasWork); len(lacking) > 0 {
		reply.Lines = append(reply.Lines, "kubeadm-config: add to certSANs "+strings.Join(lacking, ", "))
		reply.HasWork = true
	}
	run.Send(operation.Everyone, all)
	return reply, nil
}

func describe(host string, plan kubecerts.Plan) (lines []string) {
	for _, renewal := range plan.Renewals {
		lines = append(lines, fmt.Sprintf("%s: renew %s, which %s", host, renewal.File, renewal.Reason))
	}
	for _, restart := range plan.Restarts {
		lines = append(lines, fmt.Sprintf("%s: restart %s, since %s", host, restart.Pod, restart.Reason))
	}
	return lines
}

func (r *planRequest) warn(run *operation.Run, host string, plan kubecerts.Plan) {
	for _, warning := range plan.Warnings {
		run.Warnf("%s: %s", host, warning)
	}
	if reason := r.Findings[host].NotReady; reason != "" && !plan.HasWork() {
		run.Warnf("%s: its API server is not ready, and there is nothing to renew there (%s)", host, reason)
	}
	days := int(cmp.Or(r.validity(host), kubecerts.Year).Hours() / 24)
	if window := r.Settings[host].RenewDays; window >= days {
		run.Warnf("kubeadm_certs_renew_days (%d) is not less than a certificate's life (%d days), "+
			"so every run renews them all", window, days)
	}
}

// stored returns the ConfigMap as the first host saw it that could, and that host.
func (r *planRequest) stored(hosts []string) (*kubecerts.Stored, string) {
	for _, host := range hosts {
		if stored := r.Findings[host].Stored; stored != nil {
			return stored, host
		}
	}
	return nil, ""
}

func (r *planRequest) validity(host string) time.Duration {
	stored, _ := r.stored(r.Inventory.ControlPlane)
	return cmp.Or(r.Settings[host].validity(), cmp.Or(stored, &kubecerts.Stored{}).Validity)
}

// isDown counts a host with an expired certificate too, since it serves only those who were connected before.
func (r *planRequest) isDown(host string) bool {
	found := r.Findings[host]
	return found.NotReady != "" || found.State.HasExpired(time.Now())
}

func (r *planRequest) order(run *operation.Run, host string, plan kubecerts.Plan) {
	if !plan.HasWork() {
		return
	}
	turn := work{Renewals: plan.Renewals, Validity: r.validity(host), Restarts: plan.Restarts}
	if plan.Expired {
		run.Send(host, expiredWork(turn))
		turn.Renewals = nil
	}
	if r.isDown(host) {
		run.Send(host, reviveWork(turn)) // it waits for no other
		return
	}
	for _, other := range r.Inventory.ControlPlane {
		switch found := r.Findings[other]; {
		case other == host || found.State == nil:
		case r.isDown(other):
			turn.Peers.Down = append(turn.Peers.Down, found.APIServer.ReadyURL)
		default:
			turn.Peers.Ready = append(turn.Peers.Ready, found.APIServer.ReadyURL)
		}
	}
	run.Send(host, renewWork(turn))
}

// orderNames has one host bring certSANs up to date, and returns the names that it is known to lack.
func (r *planRequest) orderNames(run *operation.Run, signers []string, hasWork bool) (lacking []string) {
	var names []string
	for _, host := range signers {
		found := r.Findings[host]
		names = append(names, operation.Without(found.Names, []string{found.State.Advertised})...) // kubeadm adds that
	}
	stored, through := r.stored(signers)
	switch {
	case len(names) == 0:
	case stored != nil:
		if lacking = stored.Lacks(names); len(lacking) > 0 {
			run.Send(through, namesWork{names, lacking})
		}
	case hasWork:
		run.Send(signers[0], namesWork{Names: names})
	default:
		run.Warnf("certSANs was not checked for %s, since no API server gave the ConfigMap kubeadm-config",
			strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "))
	}
	return lacking
}
