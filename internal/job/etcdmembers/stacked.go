package etcdmembers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// reportStacked changes nothing, since a stacked member comes and goes with its control-plane host.
func (p *Plan) reportStacked(request *Request) error {
	for _, host := range request.Clusters[0].Hosts {
		if host.InPod && !slices.Contains(request.ControlPlane, host.Name) {
			return fmt.Errorf("%s runs an external etcd in a static pod, from %s, and this playbook changes only members "+
				"that run as units. Change these as kubeadm's manual says, and then run keelson.kube.kubeadm_endpoints",
				host.Name, host.Source)
		}
	}
	if len(request.Remove) > 0 {
		return errors.New("etcd is stacked, so etcd_members_remove has no effect: use keelson.kube.kubeadm_leave")
	}
	if len(request.Replace) > 0 {
		return errors.New("etcd is stacked, so etcd_members_replace has no effect: use keelson.kube.kubeadm_leave, " +
			"and then keelson.kube.kubeadm_join")
	}
	found, err := takeCensus(request.Clusters[0], nil)
	if err == nil {
		err = found.checkTwins(nil)
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(found.through.View.Comparison.Err(), found.cluster.CheckTakesWrites()); err != nil {
		p.reportf("%s", err)
	}
	p.count(found.unit, found.cluster.Votes())
	p.Members = append(p.Members, "It is stacked, so this playbook only reports.")
	for _, host := range found.hosts {
		if member, isMember := found.members[host.Name]; !isMember {
			p.warnf("%s is no member of the stacked etcd: run keelson.kube.kubeadm_join", host.Name)
		} else if !member.IsHealthyVoter() {
			p.warnf("The stacked member on %s is no healthy voter: run keelson.kube.cluster_status", host.Name)
		}
	}
	for _, member := range found.unlisted {
		p.warnf("The stacked etcd has the member %s, which the inventory lacks: run keelson.kube.kubeadm_leave "+
			"-e kubeadm_leave_hosts=%s", member, member.Name)
	}
	return nil
}
