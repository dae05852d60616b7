package kubeadmleave

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/leave"
	"keelson/modules/kubeadmendpoints"
	"keelson/modules/surveying"
)

type chooseRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Job       job                 `from:"mail"`
	Findings  map[string]finding  `from:"all mail"`
}

type chooseReply struct {
	Admin kubeadmendpoints.Turn `json:"admin"`
}

// remaining is a message for the admin: the control-plane hosts that stay and answered.
type remaining struct{ Hosts map[string]leave.Inspection }

// choose picks the admin. That there is one shows that the last working control-plane host is not leaving.
func choose(run *operation.Run, r *chooseRequest) (_ chooseReply, err error) {
	staying := operation.Without(r.Inventory.ControlPlane, r.Job.Hosts)
	if unasked := operation.Without(r.Job.Hosts, slices.Collect(maps.Keys(r.Findings))); len(unasked) > 0 {
		return chooseReply{}, fmt.Errorf("Nothing was changed, since the inspection of %s failed: see above", unasked[0])
	}
	if r.Findings, err = survey.Complete(slices.Concat(r.Job.Hosts, staying), r.Findings); err != nil {
		return chooseReply{}, err
	}
	for _, host := range slices.Concat(r.Job.Hosts, staying) {
		if problem := r.Findings[host].Host.Problem(); problem != "" {
			return chooseReply{}, fmt.Errorf("Nothing was changed, since %s cannot be inspected: %s", host, problem)
		}
	}
	if len(staying) == 0 {
		return chooseReply{}, errors.New("Nothing was changed, since no control-plane host would be left. " +
			"Join another with keelson.kube.kubeadm_join first.")
	}
	var admin string
	var refusals []string
	message := remaining{map[string]leave.Inspection{}}
	for _, host := range staying {
		found := r.Findings[host]
		if found.Host.Loss == "" {
			message.Hosts[host] = found.Host
		}
		if found.Host.IsReady && found.Host.CannotAdmin == "" {
			admin = cmp.Or(admin, host)
		}
		reason := cmp.Or(found.Host.Loss, found.Host.CannotAdmin, "it has no API server that is ready")
		refusals = append(refusals, host+": "+reason)
	}
	if admin == "" {
		return chooseReply{}, errors.New("Nothing was changed, since no working control-plane host would be left. " +
			"Mend one first, with the help of keelson.kube.cluster_status. " + strings.Join(refusals, "; "))
	}
	run.Send(admin, message)
	return chooseReply{kubeadmendpoints.TurnOf(admin, r.Inventory)}, nil
}

// adminRequest is what each of the admin's operations gets.
type adminRequest struct {
	surveying.Placed
	Inventory operation.Inventory `from:"inventory"`
	Job       job                 `from:"mail"`
	Remaining remaining           `from:"mail"`
}

func (m machines) connect(run *operation.Run, r adminRequest) (*leave.Cluster, error) {
	if run.Loss != "" {
		return nil, fmt.Errorf("%s can no longer be reached: %s", run.Host, run.Loss)
	}
	return m.at(run, r.Placed).Connect(context.Background(), r.Remaining.Hosts, r.Job.APITimeout)
}

type planRequest struct {
	adminRequest
	Findings  map[string]finding                    `from:"all mail"`
	Obstacles map[string]kubeadmendpoints.Obstacles `from:"all mail"`
}

type planReply struct {
	Drains  []string                 `json:"drains"`
	Leaving kubeadmendpoints.Leaving `json:"leaving"` // with no names when only workers leave
}

// departures is a message: the plan.
type departures struct{ All []leave.Departure }

func (m machines) plan(run *operation.Run, r *planRequest) (planReply, error) {
	reply := planReply{[]string{}, kubeadmendpoints.Leaving{Hosts: r.Job.Hosts, Dead: []string{}, Names: []string{}}}
	var leavers []leave.Leaver
	for _, host := range r.Job.Hosts {
		leavers = append(leavers, r.Findings[host].Leaver)
	}
	var all []leave.Departure
	cluster, err := m.connect(run, r.adminRequest)
	if err == nil {
		all, err = cluster.Plan(context.Background(), leavers, r.Inventory.Cluster, r.Job.Drain.Consent)
	}
	if err != nil {
		return reply, fmt.Errorf("Nothing was changed. %w", err)
	}
	for _, d := range all {
		if d.Drains {
			reply.Drains = append(reply.Drains, d.Name)
		}
		if !d.Retires {
			reply.Leaving.Dead = append(reply.Leaving.Dead, d.Name)
		}
		if d.WasControlPlane {
			reply.Leaving.Names = slices.Concat(reply.Leaving.Names, []string{cmp.Or(d.Node, d.Name)}, d.Addresses)
			if d.Member != nil {
				reply.Leaving.Names = append(reply.Leaving.Names, match.HostsOf(d.Member.PeerURLs...)...)
			}
		}
	}
	for _, host := range r.Inventory.Cluster {
		if err := r.Obstacles[host].Refusal(host, reply.Leaving); err != nil && len(reply.Leaving.Names) > 0 {
			return reply, err
		}
	}
	run.Send(operation.Everyone, departures{all})
	return reply, nil
}
