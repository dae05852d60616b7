// Package nodebootstrap has the one operation of the role node_bootstrap.
package nodebootstrap

import (
	"fmt"
	"slices"

	"keelson/internal/ansible"
	"keelson/internal/nodebootstrap"
	"keelson/internal/operation"
	"keelson/internal/safefile"
)

// Operations are those of the role.
var Operations = []*operation.Operation{migrate}

var migrate = operation.Define(
	operation.Spec{Name: "node_bootstrap.migrate", Place: operation.OnHost, Order: operation.StandsAlone}, runMigrate)

type request struct {
	Own struct {
		Group        string       `arg:"node_bootstrap_group_name"`
		ConfigBase   ansible.Path `arg:"node_bootstrap_config_base,required"`
		Sysconfig    ansible.Path `arg:"node_bootstrap_sysconfig,required"`
		RegistryDir  ansible.Path `arg:"node_bootstrap_registry_certs_dir,required"`
		MastersGroup string       `arg:"node_bootstrap_masters_group"`
		Again        bool         `arg:"node_bootstrap_again"`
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
