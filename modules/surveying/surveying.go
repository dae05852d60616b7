// Package surveying is how a role's inspection takes its part of the survey, which is in internal/engine/survey.
package surveying

import (
	"context"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/system/kubeadm"
)

// Folders are kubespray's variables for where a host keeps Kubernetes' files.
type Folders struct {
	Config    ansible.Path `arg:"kube_config_dir"`
	Manifests ansible.Path `arg:"kube_manifest_dir"`
}

// Placed is a part of the request of every operation that reads those files.
type Placed struct {
	Folders Folders `from:"variables" of:"target"`
}

// Layout returns a layout with the inventory's folders.
func (p Placed) Layout(usual kubeadm.Layout) kubeadm.Layout {
	return usual.In(string(p.Folders.Config), string(p.Folders.Manifests))
}

// Take returns the target's entry. An operation that calls it must handle a loss.
func Take(run *operation.Run, machine survey.Machine, sections survey.Sections) survey.Host {
	if run.Loss != "" {
		return survey.Host{Name: run.Host, Loss: run.Loss}
	}
	return machine.Read(context.Background(), run.Host, sections)
}

// Addressed is a part of the request of an inspection that also needs the host's addresses.
type Addressed struct {
	Inputs     map[string]endpoints.Inputs `from:"endpoints" of:"target"`
	Connection struct {
		Address string `arg:"ansible_host"`
	} `from:"variables" of:"target"`
}

// Take is [Take], with the addresses.
func (a Addressed) Take(run *operation.Run, machine survey.Machine, sections survey.Sections) survey.Host {
	host, inputs := Take(run, machine, sections), a.Inputs[run.Host]
	if run.Loss == "" {
		inputs = inputs.WithRoute()
	}
	host.Locate(inputs, a.Connection.Address, sections.Members)
	return host
}
