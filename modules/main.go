// Keelson is the full binary, which holds every module of the keelson.kube collection. Package small has the other.
package main

import (
	"os"
	"slices"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/modules/clusterstatus"
	"keelson/modules/endpointfacts"
	"keelson/modules/etcdcerts"
	"keelson/modules/etcdhosts"
	"keelson/modules/etcdmembers"
	"keelson/modules/etcdrestore"
	"keelson/modules/etcdsnapshot"
	"keelson/modules/kubeadmcerts"
	"keelson/modules/kubeadmendpoints"
	"keelson/modules/kubeadmjoin"
	"keelson/modules/kubeadmleave"
	"keelson/modules/nodebootstrap"
	"keelson/modules/yedit"
)

// version is the release's. "make docs" writes it into galaxy.yml and the manual.
const version = "0.3.0"

func modules() []*ansible.Module {
	return []*ansible.Module{
		endpointfacts.Module,
		etcdcerts.Module,
		etcdsnapshot.Module,
		kubeadmjoin.Module,
		yedit.Module,
	}
}

func roles() []operation.Role {
	return []operation.Role{
		clusterstatus.Role,
		endpointfacts.Role,
		etcdcerts.Role,
		etcdmembers.Role,
		etcdrestore.Role,
		etcdsnapshot.Role,
		kubeadmcerts.Role,
		kubeadmendpoints.Role,
		kubeadmjoin.Role,
		kubeadmleave.Role,
		nodebootstrap.Role,
	}
}

func jobs() []*runner.Definition {
	return []*runner.Definition{
		clusterstatus.Job,
		clusterstatus.WarningJob,
		etcdcerts.Rotation,
		etcdmembers.Job,
		etcdrestore.Job,
		etcdsnapshot.Job,
		kubeadmcerts.Job,
		kubeadmendpoints.Job,
		kubeadmjoin.Job,
		kubeadmleave.Job,
	}
}

// operations are the private tasks of the roles, and the actions of their jobs.
func operations() []*operation.Operation {
	all := slices.Clone(etcdhosts.Actions)
	for _, role := range roles() {
		all = append(all, role.Operations...)
	}
	return runner.With(jobs(), all)
}

func main() {
	ansible.EnterWorkDir()
	program := ansible.Program{Version: version, Modules: modules(), Stdin: os.Stdin, Stdout: os.Stdout}
	program.Private = runner.Modules(operations())
	program.Private = append(program.Private, ansible.Several(program.Private))
	os.Exit(program.Main(os.Args))
}
