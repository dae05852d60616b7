// Package kubeadmjoin is the kubeadm_join module, and the operations of the role of that name.
package kubeadmjoin

import (
	"context"

	"keelson/internal/base/ansible"
	"keelson/internal/job/join"
	"keelson/internal/system/kubeadm"
)

// machines returns the host that this runs on, given its inventory name if it has one. Tests give fakes.
type machines func(host string, command kubeadm.Command) kubeadm.Machine

func thisMachine(_ string, command kubeadm.Command) kubeadm.Machine {
	return kubeadm.ThisMachine(command)
}

// Module joins a host to a kubeadm cluster.
var Module = ansible.Define(spec, machines(thisMachine).runModule)

var spec = ansible.Spec{
	Name:    "kubeadm_join",
	Summary: "Join a host to a kubeadm cluster, or finish a join that stopped half-way",
	Description: []string{
		"Finds the host's state from its disk and the API server, writes the JoinConfiguration that the " +
			"installed kubeadm takes, and runs C(kubeadm join), with retries.",
		"A host has joined when its own Node exists and, on a control plane, is marked as one. " +
			"A host of another cluster is left alone, with an error.",
		"It never runs C(kubeadm reset). It removes only files that its own attempts made, " +
			"and moves anything else that is in the way aside.",
	},
	Notes: []string{
		"Needs root, kubeadm 1.29 to 1.36, and a kubelet that C(systemctl) controls. The kubelet's unit is enabled.",
		"kubeadm is asked which phases and configuration versions it has. Versions 1.35 and 1.36 were read in their " +
			"source, and not run.",
		"The module alone does not take the cluster's hold. The role does, for a control plane.",
		"The module alone carries no file from a peer. It refuses a control plane that lacks one which the cluster's " +
			"configuration names.",
		"Proxy variables are not passed to kubeadm, and no proxy is used to reach the cluster.",
		"In check mode, a host that has to join still needs the token, with which the plan is made.",
	},
	Examples: `
- name: Join a worker
  keelson.kube.kubeadm_join:
    api_servers: ["10.0.0.11:6443", "10.0.0.12:6443"]
    token: "{{ join_token }}"
    ca_cert_hashes: ["{{ ca_hash }}"]

- name: Join control-plane hosts, one at a time
  keelson.kube.kubeadm_join:
    api_servers: ["10.0.0.11:6443", "10.0.0.12:6443"]
    token: "{{ join_token }}"
    ca_cert_hashes: ["{{ ca_hash }}"]
    control_plane: true
    advertise_address: "{{ ip }}"
    certificate_key: "{{ certificate_key }}"
  throttle: 1
`,
}

type result struct {
	Changed  bool       `json:"changed"`
	State    join.State `json:"state,omitempty" doc:"The state that the host was found in. One of C(not_joined), C(half_joined), C(joined) and C(other_cluster)."`
	Reason   string     `json:"reason,omitempty" doc:"What showed the host to be in its C(state)."`
	Actions  []string   `json:"actions,omitempty" returned:"changed" doc:"Each change, in order."`
	Attempts []attempt  `json:"join_attempts,omitempty" returned:"when a join was tried" doc:"Each attempt, from the first, with the C(phase) and the C(error) of one that failed."`
	Backups  []string   `json:"backup_files,omitempty" returned:"when a file was replaced" doc:"The backups that were made."`
}

type attempt struct {
	Phase string `json:"phase,omitempty"`
	Error string `json:"error,omitempty"`
}

func (m machines) runModule(task *ansible.Task, a *args) (result, error) {
	options, err := a.options(task, m("", a.command()))
	if err != nil {
		return result{}, err
	}
	report, err := join.Run(context.Background(), options)
	return present(task, report), err
}

func present(task *ansible.Task, report join.Report) result {
	for _, warning := range report.Warnings {
		task.Warnf("%s", warning)
	}
	for _, edit := range report.Edits {
		task.AddDiff(edit.Path, edit.Before, edit.After)
	}
	r := result{
		Changed: len(report.Actions) > 0,
		State:   report.State,
		Reason:  report.Reason,
		Actions: report.Actions,
		Backups: report.Backups,
	}
	for _, tried := range report.Attempts {
		r.Attempts = append(r.Attempts, attempt(tried))
	}
	return r
}
