// Keelson is the one binary behind every module of the keelson.kube collection.
package main

import (
	"os"
	"slices"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/modules/clusterstatus"
	"keelson/modules/endpointfacts"
	"keelson/modules/etcdcerts"
	"keelson/modules/etcdmembers"
	"keelson/modules/etcdrestore"
	"keelson/modules/etcdsnapshot"
	"keelson/modules/hold"
	"keelson/modules/kubeadmcerts"
	"keelson/modules/kubeadmendpoints"
	"keelson/modules/kubeadmjoin"
	"keelson/modules/kubeadmleave"
	"keelson/modules/nodebootstrap"
	"keelson/modules/yedit"
)

// version must equal the one in galaxy.yml.
const version = "0.1.0"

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

// operations are the private steps of the roles.
func operations() []*operation.Operation {
	all := slices.Clone(hold.Operations)
	for _, role := range roles() {
		all = append(all, role.Operations...)
	}
	return all
}

func main() {
	// The action plugin starts the binary from inside its cache directory, so that nobody can swap
	// it, and passes the directory that relative paths mean. A become user may be unable to enter that.
	if dir, ok := os.LookupEnv("KEELSON_WORKDIR"); ok && os.Chdir(dir) != nil {
		_ = os.Chdir("/")
	}
	program := ansible.Program{Version: version, Modules: modules(), Stdin: os.Stdin, Stdout: os.Stdout}
	for _, private := range operations() {
		program.Private = append(program.Private, private.Module)
	}
	os.Exit(program.Main(os.Args))
}
