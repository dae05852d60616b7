package kubeadmjoin

import (
	"cmp"
	"context"
	"errors"

	"keelson/internal/engine/operation"
	"keelson/internal/job/join"
	"keelson/internal/system/kube"
	"keelson/modules/nodemarks"
)

type joinRequest struct {
	Inventory operation.Inventory     `from:"inventory"`
	Recipient recipient               `from:"mail"`
	Granted   *granted                `from:"mail"`
	Refusals  map[string]grantRefusal `from:"all mail"`
	Offered   *offered                `from:"mail"`
	Root      *rootKubeconfig         `from:"mail"`
	Own       joinSettings            `from:"variables" of:"target"`
}

func (m machines) joinHost(run *operation.Run, r *joinRequest) (result, error) {
	switch {
	case run.Loss != "":
		return result{}, errors.New(run.Loss)
	case r.Granted == nil:
		const summary = "No control-plane host could issue credentials. A new cluster needs `kubeadm init` on one first."
		return result{}, explainRefusals(summary, r.Inventory.ControlPlane, r.Refusals)
	case needsHost(run):
		return result{}, operation.ErrNeedsHost
	}
	marks, _, err := r.Own.Kept() // inspect has given the warnings
	if err != nil {
		return result{}, err
	}
	options, err := m.joinOptions(run, r, marks)
	if err != nil {
		return result{}, err
	}
	perform := join.Run
	if run.Check {
		perform = join.Predict
	}
	report, err := perform(context.Background(), options)
	reply := present(run.Task, report)
	if err != nil {
		return reply, err
	}
	if run.Check {
		reply.Changed = true
		run.AddDiff("Node "+report.NodeName, string(report.State)+"\n", string(join.Joined)+"\n")
		if report.Node == nil {
			marks.Taints = nil // it will register with them
		}
	}
	if missing := marks.MissingFrom(report.Node); !missing.IsEmpty() {
		run.Send(run.Host, markOrder{Node: report.NodeName, Marks: missing})
	}
	run.AddToStatistic(joinedStatistic, run.Host)
	run.Send(run.Host, joined{report.State, report.Reason, options.ControlPlane, report.Carried})
	return reply, nil
}

func (m machines) joinOptions(run *operation.Run, r *joinRequest, marks kube.Marks) (join.Options, error) {
	arguments := r.Own.args(run.Host, r.Inventory)
	arguments.ClusterInfo = r.Granted.ClusterInfo
	machine := m(run.Host, arguments.command())
	layout := r.Own.machine(machine).Layout
	if !run.Check {
		var opened credentials
		if err := unseal(layout, sealPurpose, run.Host, r.Granted.Sealed, &opened); err != nil {
			return join.Options{}, err
		}
		run.Mask(opened.Token)
		run.Mask(opened.CertificateKey)
		arguments.Token, arguments.CertificateKey = cmp.Or(opened.Token, arguments.Token), opened.CertificateKey
	}
	options, err := r.Own.options(run, arguments, machine)
	// The Node registers with all its taints, so that no pod lands on it before it is marked.
	options.Taints = new(kube.MergeTaints(r.Own.AtJoin(nodemarks.TaintsOfPart(run.Host, r.Inventory)), marks.Taints))
	options.WantsRootKubeconfig = options.ControlPlane && r.Root != nil
	if err == nil && r.Offered != nil {
		if options.Offer = &r.Offered.Offer; r.Offered.Sealed != "" {
			err = unseal(layout, filesPurpose, run.Host, r.Offered.Sealed, &options.Contents)
		}
	}
	return options, err
}
