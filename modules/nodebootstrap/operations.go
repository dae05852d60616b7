// Package nodebootstrap has the one operation of the role node_bootstrap.
package nodebootstrap

import (
	"fmt"
	"slices"

	"keelson/internal/base/ansible"
	"keelson/internal/base/safefile"
	"keelson/internal/engine/operation"
	"keelson/internal/job/nodebootstrap"
)

var migrate = operation.Define(
	operation.Spec{Name: "node_bootstrap.migrate", Place: operation.OnHost, Order: operation.StandsAlone}, runMigrate)

type request struct {
	Own struct {
		Group        string       `arg:"node_bootstrap_group_name" role:"{{ openshift_node_group_name | default('') }}" doc:"The node's configuration group. The default is C(openshift_node_group_name); one of them is required."`
		ConfigBase   ansible.Path `arg:"node_bootstrap_config_base,required" role:"{{ openshift.common.config_base | default('/etc/origin') }}" doc:"The directory that holds C(node) and C(master). The default is C(openshift.common.config_base), or else C(/etc/origin)."`
		Sysconfig    ansible.Path `arg:"node_bootstrap_sysconfig,required" role:"/etc/sysconfig/{{ node_bootstrap_service_type }}-node" doc:"The node service's environment file, which must exist. The default is C(/etc/sysconfig/TYPE-node)."`
		RegistryDir  ansible.Path `arg:"node_bootstrap_registry_certs_dir,required" role:"/etc/docker/certs.d/docker-registry.default.svc:5000" doc:"The registry's certificate directory, which gets a link to the node's C(client-ca.crt)."`
		MastersGroup string       `arg:"node_bootstrap_masters_group" role:"oo_masters_to_config" doc:"The group whose hosts bootstrap with C(master/admin.kubeconfig)."`
		Again        bool         `arg:"node_bootstrap_again" doc:"Migrate a node that bootstraps already, and remove the credentials that it has obtained. Set it for one run."`
		Groups       []string     `arg:"group_names"`
	} `from:"variables" of:"target"`
}

type reply struct {
	Changed     bool     `json:"changed"`
	WasMigrated bool     `json:"was_migrated"`
	Actions     []string `json:"actions,omitempty"`
}

func runMigrate(run *operation.Run, r *request) (reply, error) {
	node := nodebootstrap.Node{
		ConfigBase: string(r.Own.ConfigBase), Sysconfig: string(r.Own.Sysconfig), RegistryDir: string(r.Own.RegistryDir),
		Group: r.Own.Group, IsMaster: slices.Contains(r.Own.Groups, r.Own.MastersGroup), Again: r.Own.Again,
		Copies: safefile.Attributes{Owner: "root", Group: "root", Mode: "0600"},
	}
	plan, err := node.Plan()
	if err != nil {
		return reply{}, err
	}
	run.AddDiff(plan.ConfigPath, plan.ConfigBefore, plan.ConfigAfter)
	for _, warning := range plan.Warnings {
		run.Warnf("%s: %s", run.Host, warning)
	}
	result := reply{WasMigrated: plan.WasMigrated}
	for _, step := range plan.Steps {
		if !run.Check {
			if err := step.Apply(); err != nil {
				return result, fmt.Errorf("cannot %s, so mend that and run again: %w", step.Description, err)
			}
		}
		result.Changed, result.Actions = true, append(result.Actions, step.Description)
	}
	return result, nil
}
