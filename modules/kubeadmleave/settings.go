package kubeadmleave

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/leave"
	"keelson/internal/system/kube"
)

// wishes are read from the play's first host.
type wishes struct {
	Hosts        []string      `arg:"kubeadm_leave_hosts" role:"{{ node | default([]) }}" doc:"The hosts to remove, as a list or joined by commas. Give a host's inventory name, or its Node's name when the inventory no longer has it. Patterns are refused. Defaults to C(node)."`
	Dead         bool          `arg:"kubeadm_leave_dead" role:"{{ allow_ungraceful_removal | default(false) }}" doc:"Your word that those of the named hosts that do not answer are off. A host whose kubelet or stacked etcd member is still at work is refused all the same. Defaults to C(allow_ungraceful_removal), or false."`
	BarePods     bool          `arg:"kubeadm_leave_delete_bare_pods" doc:"Whether a drain may delete pods that no controller would make again."`
	EmptyDirs    bool          `arg:"kubeadm_leave_delete_emptydir_data" doc:"Whether a drain may evict pods that have an C(emptyDir) volume, whose data is then lost."`
	DrainTimeout ansible.Limit `arg:"kubeadm_leave_drain_timeout" default:"360s" role:"{{ drain_timeout | default('360s') }}" doc:"How long to wait for each Node's pods to go, in seconds or as text such as C(6m). Defaults to C(drain_timeout), or 360 seconds."`
	DrainGrace   int           `arg:"kubeadm_leave_drain_grace_period" default:"-1" role:"{{ drain_grace_period | default(-1) }}" doc:"The seconds that an evicted pod gets to stop, or -1 for each pod's own setting. Defaults to C(drain_grace_period), or -1."`
	APITimeout   ansible.Limit `arg:"kubeadm_leave_api_timeout" default:"60s" doc:"How long to wait for an API server, or for etcd to allow a removal, in seconds or as text such as C(1m)."`
	ResetNodes   *bool         `arg:"reset_nodes"`
	HasRetries   bool          `arg:"drain_retries is set"`
	HasDelay     bool          `arg:"drain_retry_delay_seconds is set"`
}

type hostSettings struct {
	NodeName         string  `arg:"kubeadm_leave_node_name" role:"{{ kubeadm_join_node_name | default(kube_override_hostname | default('')) }}" doc:"The name of a host's Node. Defaults to C(kubeadm_join_node_name), C(kube_override_hostname), or the inventory name. When C(kube_override_hostname) is empty, it is the name in the certificate of the host's kubelet."`
	OverrideHostname *string `arg:"kube_override_hostname"`
}

// leavers returns the names of the hosts that are to leave.
func (w wishes) leavers(inventory operation.Inventory) (hosts []string, err error) {
	known := slices.Concat(inventory.Cluster, inventory.Etcd)
	for _, name := range w.Hosts {
		if name = strings.TrimSpace(name); name == "" || slices.Contains(hosts, name) {
			continue
		}
		if !slices.Contains(known, name) && !kube.IsDomainName(strings.ToLower(name)) {
			return nil, fmt.Errorf("kubeadm_leave_hosts has %q, which is no host of the inventory and cannot "+
				"name a Node: give names, and no pattern", name)
		}
		hosts = append(hosts, name)
	}
	if hosts == nil {
		return nil, errors.New("No host is named, and this role never guesses: " +
			"run it with -e kubeadm_leave_hosts=NAME,NAME")
	}
	return hosts, nil
}

func (w wishes) warnOfUnread(job *runner.Job) {
	if w.ResetNodes != nil && !*w.ResetNodes {
		job.Warnf("reset_nodes is not read. No host is reset, and one that answers is stopped and has its state set aside.")
	}
	if w.HasRetries || w.HasDelay {
		job.Warnf("drain_retries and drain_retry_delay_seconds are not read. " +
			"A drain tries again until kubeadm_leave_drain_timeout.")
	}
}

func (w wishes) drain() leave.Drain {
	consent := leave.Consent{Dead: w.Dead, BarePods: w.BarePods, EmptyDirs: w.EmptyDirs}
	return leave.Drain{Consent: consent, Limit: w.DrainTimeout.Value(), Grace: w.DrainGrace}
}

func (w wishes) toFinish(hosts []string) []string {
	return []string{
		runner.Setting("kubeadm_leave_hosts", hosts...), runner.Switch("kubeadm_leave_dead", w.Dead),
		runner.Switch("kubeadm_leave_delete_bare_pods", w.BarePods),
		runner.Switch("kubeadm_leave_delete_emptydir_data", w.EmptyDirs),
	}
}
