package kubeadmjoin

import (
	"context"
	"errors"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/repoint"
	"keelson/internal/system/kubeadm"
)

type membersRequest struct {
	Inventory operation.Inventory         `from:"inventory"`
	Order     adminOrder                  `from:"mail"`
	Refusal   *grantRefusal               `from:"mail"`
	Addresses map[string]endpoints.Inputs `from:"endpoints" of:"etcd"`
	Own       struct {
		configDirSetting
	} `from:"variables" of:"target"`
}

// updateMembers corrects the ConfigMap from which kubeadm takes a new API server's --etcd-servers.
// It runs on the host that granted. A join can work with an old list, so a failure is only a warning.
func (m machines) updateMembers(run *operation.Run, r *membersRequest) (operation.Reply, error) {
	if r.Refusal != nil {
		return operation.Reply{}, nil
	} else if needsHost(run) {
		return operation.Reply{}, operation.ErrNeedsHost
	}
	run.Answer("kubeadm_join.update_members", operation.Everyone, operation.Reply{})
	changed, err := r.update(run, repoint.On(survey.On(r.Own.machine(m(run.Host, kubeadm.Command{})))))
	if err != nil {
		run.Warnf("A control plane that joins may get an old list of etcd's members, so run "+
			"keelson.kube.kubeadm_endpoints afterwards: %s", ansible.Explain(err))
	}
	return operation.Reply{Changed: changed}, nil
}

func (r *membersRequest) update(run *operation.Run, machine repoint.Machine) (changed bool, err error) {
	if run.Loss != "" {
		return false, errors.New(run.Loss)
	}
	ctx := context.Background()
	var roster repoint.Roster
	inventory := endpoints.Cluster{Rules: endpoints.Current, Groups: r.Inventory.Groups(), Hosts: r.Addresses}
	if roster.Members, err = repoint.WantedMembers(inventory, r.Inventory.Etcd); err != nil {
		return false, err
	}
	cluster, err := machine.Connect(ctx, r.Order.Servers, r.Order.APITimeout)
	if err != nil {
		return false, err
	}
	updates, warnings, err := cluster.Plan(ctx, roster, repoint.Redirection{})
	for _, warning := range warnings {
		run.Warnf("%s", warning)
	}
	for _, update := range updates {
		if !run.Check {
			if err := cluster.Apply(ctx, update); err != nil {
				return changed, err
			}
		}
		for _, change := range update.Changes {
			run.AddDiff(change.Where, change.From+"\n", change.To+"\n")
		}
		changed = true
	}
	return changed, err
}
