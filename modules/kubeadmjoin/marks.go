package kubeadmjoin

import (
	"context"
	"errors"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/modules/nodemarks"
)

type markSettings = nodemarks.Settings

func describeMarks(marks kube.Marks) string {
	return "the " + strings.Join(marks.Describe(), ", the ")
}

// markOrder is a message: a host's Node lacks these. A kubelet may read its Node, but not taint it.
type markOrder struct {
	Node  string
	Marks kube.Marks
}

// markOutcome is a message: what became of a host's [markOrder].
type markOutcome struct {
	Added   kube.Marks
	Failure string
}

// markRefusal is a message: why a control-plane host could not mark any Node.
type markRefusal string

type markRequest struct {
	Order adminOrder           `from:"mail"`
	Nodes map[string]markOrder `from:"all mail"`
	Own   configDirSetting     `from:"variables" of:"target"`
}

func (m machines) mark(run *operation.Run, r *markRequest) (operation.Reply, error) {
	if len(r.Nodes) == 0 && run.Loss == "" {
		return operation.Reply{}, nil
	} else if needsHost(run) {
		return operation.Reply{}, operation.ErrNeedsHost
	}
	admin, err := connect(run, r.Own.machine(m(run.Host, kubeadm.Command{})), r.Order)
	if err != nil {
		run.Send(run.Host, markRefusal(ansible.Explain(err)))
		return operation.Reply{}, nil
	}
	for host, order := range r.Nodes {
		outcome := markOutcome{Added: order.Marks}
		if !run.Check {
			if outcome.Added, err = admin.Mark(context.Background(), order.Node, order.Marks); err != nil {
				outcome.Failure = err.Error()
			}
		}
		run.Send(host, outcome)
	}
	run.Answer("kubeadm_join.mark", operation.Everyone, operation.Reply{})
	return operation.Reply{}, nil
}

type reportMarksRequest struct {
	Inventory operation.Inventory    `from:"inventory"`
	Order     markOrder              `from:"mail"`
	Outcome   *markOutcome           `from:"mail"`
	Refusals  map[string]markRefusal `from:"all mail"`
}

// reportMarks gives the change, or the failure, to the host whose Node it is.
func reportMarks(run *operation.Run, r *reportMarksRequest) (result, error) {
	if r.Outcome == nil {
		summary := "No control-plane host could label and taint the Node " + r.Order.Node + "."
		return result{}, explainRefusals(summary, r.Inventory.ControlPlane, r.Refusals)
	} else if r.Outcome.Failure != "" {
		return result{}, errors.New(r.Outcome.Failure)
	}
	reply, after := result{Changed: !r.Outcome.Added.IsEmpty()}, ""
	for _, mark := range r.Outcome.Added.Describe() {
		reply.Actions, after = append(reply.Actions, "set the "+mark), after+mark+"\n"
	}
	run.AddDiff("Node "+r.Order.Node, "", after)
	return reply, nil
}
