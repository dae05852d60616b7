// Package kubeadmjoin is the kubeadm_join module.
package kubeadmjoin

import (
	"keelson/internal/ansible"
	"keelson/internal/kubeadm/join"
)

// Module joins a host to a kubeadm cluster.
var Module = ansible.Define(ansible.Spec{
	Name:    "kubeadm_join",
	Summary: "Join a host to a kubeadm cluster, or finish a join that stopped half-way",
	Description: []string{
		"Finds the host's state from its disk and the API server, writes the JoinConfiguration that the installed kubeadm takes, and runs C(kubeadm join), with retries.",
		"A host has joined when its own Node exists and, on a control plane, is marked as one. A host of another cluster is left alone, with an error.",
		"It never runs C(kubeadm reset). It removes only files that its own attempts made, and moves anything else that is in the way aside.",
	},
	Notes: []string{
		"Needs root, kubeadm 1.29 to 1.34, and a kubelet that C(systemctl) controls.",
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
}, run)

type result struct {
	Changed  bool       `json:"changed"`
	State    join.State `json:"state,omitempty" doc:"The state that the host was found in. One of C(not_joined), C(half_joined), C(joined) and C(other_cluster)."`
	Reason   string     `json:"reason,omitempty" doc:"The evidence for that state."`
	Actions  []string   `json:"actions,omitempty" returned:"changed" doc:"Each change, in order."`
	Attempts []attempt  `json:"join_attempts,omitempty" returned:"when a join was tried" doc:"Each attempt, from the first, with the C(phase) and the C(error) of one that failed."`
	Backups  []string   `json:"backup_files,omitempty" returned:"when a file was replaced" doc:"The backups that were made."`

	roleResult
}

type attempt struct {
	Phase string `json:"phase,omitempty"`
	Error string `json:"error,omitempty"`
}

func run(task *ansible.Task, a *args) (result, error) {
	if a.Sealed != "" {
		if err := a.unseal(task); err != nil {
			return result{}, err
		}
	}
	o, err := a.options(task.Check)
	if err != nil {
		return result{}, err
	}
	switch a.Step {
	case "inspect":
		return inspect(task, o)
	case "grant":
		return a.grant(task, o)
	case "revoke":
		return a.revoke(o)
	}
	report, err := join.Run(o)
	return present(task, report), err
}

func present(task *ansible.Task, report join.Report) result {
	for _, warning := range report.Warnings {
		task.Warnf("%s", warning)
	}
	for _, edit := range report.Edits {
		task.AddDiff(edit.Path, edit.Before, edit.After)
	}
	r := result{Changed: len(report.Actions) > 0, State: report.State, Reason: report.Reason, Actions: report.Actions, Backups: report.Backups}
	for _, tried := range report.Attempts {
		r.Attempts = append(r.Attempts, attempt(tried))
	}
	return r
}
