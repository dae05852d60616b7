package kubeadmleave

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/leave"
)

// add says what became of one host, and what is left for the user.
func (s *statistic) add(job *runner.Job, d leave.Departure, work leave.Work) {
	switch {
	case !d.IsInCluster() && work.IsEmpty():
		job.Say(d.Name + " is not in the cluster, which has no Node and no stacked etcd member for it.")
	case job.Check:
		job.Say(d.Name + " would leave.")
		s.Left = append(s.Left, d.Name)
	default:
		job.Say(d.Name + " has left.")
		s.Left = append(s.Left, d.Name)
	}
	var warning string
	switch {
	case work.KeptKeys != nil:
		warning = fmt.Sprintf("%s keeps these keys, set aside, since no remaining host was seen to hold them: %s.",
			d.Name, strings.Join(work.KeptKeys, ", "))
	case d.IsDead && d.WasControlPlane:
		warning = d.Name + " could not be cleaned, so the cluster's CA keys are still out there, on its disk. " +
			"Destroy that disk or wipe it, and do not start the host as it is."
	case !d.Retires && d.WasControlPlane: // a killed run, or the user, has deleted its Node
		warning = d.Name + " was not reached, so the cluster's CA keys may still be on its disk. " +
			"Destroy that disk or wipe it."
	}
	if warning != "" {
		s.KeysOutThere = append(s.KeysOutThere, d.Name)
		job.Warn(warning)
		job.Say(warning)
	}
	job.Say(nextSteps(d, job.Inventory)...)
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
