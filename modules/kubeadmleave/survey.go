package kubeadmleave

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/leave"
)

// situation is what the hosts that leave, and those of the control plane, have said.
type situation struct {
	leavers   []leave.Leaver
	remaining map[string]leave.Inspection // the control-plane hosts that stay and answered
	admin     string
}

// HasWork is true, since only the admin can tell.
func (situation) HasWork() bool { return true }

// survey also picks the admin. That there is one shows that the last working control-plane host is not leaving.
func (a actions) survey(job *runner.Job, hosts []string) (found situation, err error) {
	inventory := job.Inventory
	staying := operation.Without(inventory.ControlPlane, hosts)
	entries, err := runner.Survey(job, a.inspect, slices.Concat(hosts, staying), func(host string) place {
		return place{slices.Contains(inventory.Cluster, host), slices.Contains(inventory.ControlPlane, host)}
	})
	if err != nil {
		return found, err
	}
	for _, host := range slices.Concat(hosts, staying) {
		if problem := entries[host].Host.Problem(); problem != "" {
			return found, fmt.Errorf("Nothing was changed, since %s cannot be inspected: %s", host, problem)
		}
	}
	if len(staying) == 0 {
		return found, errors.New("Nothing was changed, since no control-plane host would be left. " +
			"Join another with keelson.kube.kubeadm_join first.")
	}
	for _, host := range hosts {
		found.leavers = append(found.leavers, entries[host])
	}
	var refusals []string
	found.remaining = map[string]leave.Inspection{}
	for _, name := range staying {
		host := entries[name].Host
		if host.Loss == "" {
			found.remaining[name] = host
		}
		if host.IsReady && host.CannotAdmin == "" {
			found.admin = cmp.Or(found.admin, name)
		}
		refusals = append(refusals, name+": "+cmp.Or(host.Loss, host.CannotAdmin, "it has no API server that is ready"))
	}
	if found.admin == "" {
		return found, errors.New("Nothing was changed, since no working control-plane host would be left. " +
			"Mend one first, with the help of keelson.kube.cluster_status. " + strings.Join(refusals, "; "))
	}
	return found, nil
}
