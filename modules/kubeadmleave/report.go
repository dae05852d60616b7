package kubeadmleave

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/job/leave"
)

type reportRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Plan      departures          `from:"mail"`
	Outcomes  map[string]outcome  `from:"all mail"`
}

// confirm fails the run when a step has failed.
func confirm(run *operation.Run, r *reportRequest) (operation.Reply, error) {
	var failures, done []string
	for _, d := range r.Plan.All {
		did := r.Outcomes[d.Name]
		if did.Failure != "" {
			failures = append(failures, d.Name+": "+did.Failure)
		}
		for _, action := range did.Actions {
			done = append(done, "  "+action)
		}
	}
	if failures != nil {
		if done != nil && !run.Check {
			failures = slices.Concat(failures, []string{"This was done:"}, done)
		}
		return operation.Reply{}, errors.New("The run stopped, and the next one goes on from here. " +
			strings.Join(failures, "\n"))
	}
	return operation.Reply{}, nil
}

type reportReply struct {
	Lines     []string `json:"lines"`
	Statistic struct {
		Left         []string `json:"left"`
		KeysOutThere []string `json:"keys_out_there"` // the hosts that may still have the CA keys
	} `json:"statistic"`
}

func report(run *operation.Run, r *reportRequest) (reply reportReply, err error) {
	if _, err := confirm(run, r); err != nil {
		return reply, err
	}
	statistic := &reply.Statistic
	statistic.Left, statistic.KeysOutThere = []string{}, []string{}
	for _, d := range r.Plan.All {
		did, heading := r.Outcomes[d.Name], " has left:"
		if run.Check {
			heading = " would leave:"
		}
		if did.Actions == nil {
			heading = " is not in the cluster, which has no Node and no stacked etcd member for it."
		} else {
			statistic.Left = append(statistic.Left, d.Name)
		}
		reply.Lines = append(reply.Lines, d.Name+heading)
		for _, action := range did.Actions {
			reply.Lines = append(reply.Lines, "  "+action)
		}
		warnings := did.Notes
		if d.IsDead && d.WasControlPlane {
			warnings = append(warnings, d.Name+" could not be cleaned, so the cluster's CA keys are still out there, on "+
				"its disk. Destroy that disk or wipe it, and do not start the host as it is.")
		} else if !d.Retires && d.WasControlPlane { // a killed run, or the user, has deleted its Node
			warnings = append(warnings, d.Name+" was not reached, so the cluster's CA keys may still be on its disk. "+
				"Destroy that disk or wipe it.")
		}
		if warnings != nil {
			statistic.KeysOutThere = append(statistic.KeysOutThere, d.Name)
		}
		for _, warning := range warnings {
			run.Warnf("%s", warning)
		}
		reply.Lines = slices.Concat(reply.Lines, warnings, nextSteps(d, r.Inventory))
	}
	if run.Check && len(statistic.Left) > 0 {
		reply.Lines = append(reply.Lines, operation.OnlyPredicted)
	}
	return reply, nil
}

func nextSteps(d leave.Departure, inventory operation.Inventory) (steps []string) {
	if d.Retires {
		steps = append(steps, "Its disk keeps credentials and any key to an external etcd. Wipe it before it goes.")
	}
	if slices.Contains(inventory.Cluster, d.Name) {
		steps = append(steps, fmt.Sprintf("Take %s out of the inventory, or keelson.kube.kubeadm_join will join it again.",
			d.Name))
	}
	if member := d.ExternalMember; member != nil && len(member.PeerURLs) > 0 {
		address := match.HostsOf(member.PeerURLs...)[0]
		steps = append(steps, fmt.Sprintf("%s is still a member of the external etcd. To remove it, take it out of that "+
			"group and run keelson.kube.etcd_members -e etcd_members_remove=%s", d.Name, address))
	}
	return steps
}
