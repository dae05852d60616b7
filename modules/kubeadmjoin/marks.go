package kubeadmjoin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/ansible"
	"keelson/internal/kube"
	"keelson/internal/kubeadm"
	"keelson/internal/operation"
)

// markSettings are a Node's labels and taints. The role's own names win over kubespray's.
type markSettings struct {
	OwnLabels json.RawMessage `arg:"kubeadm_join_node_labels"`
	OwnTaints json.RawMessage `arg:"kubeadm_join_node_taints"`
	Labels    json.RawMessage `arg:"node_labels"`
	Taints    json.RawMessage `arg:"node_taints"`
}

// marks reads them as kubespray's roles node-label and node-taint do. What those ignore gets a warning.
func (s markSettings) marks() (marks kube.Marks, warnings []string, err error) {
	var labels map[string]json.RawMessage
	if json.Unmarshal(firstGiven(s.OwnLabels, s.Labels), &labels) != nil {
		warnings = append(warnings, "node_labels is not a dictionary, so it was ignored.")
	}
	marks.Labels = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		marks.Labels[key] = labelValue(labels[key])
		if err := kube.CheckLabel(key, marks.Labels[key]); err != nil {
			return marks, nil, fmt.Errorf("node_labels: %w", err)
		}
	}
	var taints []string
	if json.Unmarshal(firstGiven(s.OwnTaints, s.Taints), &taints) != nil {
		taints, warnings = nil, append(warnings, "node_taints is not a list of texts, so it was ignored.")
	}
	for _, text := range words(taints) {
		if strings.HasSuffix(text, "-") {
			warnings = append(warnings, fmt.Sprintf("node_taints asks to remove %q, and this role removes no taint.", text))
			continue
		}
		taint, err := kube.ParseTaint(text)
		if err != nil {
			return marks, nil, fmt.Errorf("node_taints: %w", err)
		}
		marks.Taints = kube.MergeTaints(marks.Taints, []kube.Taint{taint})
	}
	return marks, warnings, nil
}

func firstGiven(values ...json.RawMessage) json.RawMessage {
	for _, value := range values {
		if len(value) > 0 && string(value) != "null" {
			return value
		}
	}
	return json.RawMessage("null")
}

// labelValue spells a value as kubespray does, which prints it in Python and passes it through a command line.
func labelValue(value json.RawMessage) string {
	if spelled, found := map[string]string{"true": "True", "false": "False", "null": "None"}[string(value)]; found {
		return spelled
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return strings.Trim(text, `"'`)
}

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
