// Package nodemarks reads the labels and taints that an inventory gives a Node.
package nodemarks

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/system/kube"
)

// Settings are a Node's labels and taints. The role's own names win over kubespray's.
type Settings struct {
	OwnLabels json.RawMessage `arg:"kubeadm_join_node_labels" doc:"Labels that the Node gets and keeps. When not set, C(node_labels). No other label is removed."`
	OwnTaints json.RawMessage `arg:"kubeadm_join_node_taints" doc:"Taints that the Node gets and keeps, each as C(KEY=VALUE:EFFECT). When not set, C(node_taints). No other taint is removed."`
	Labels    json.RawMessage `arg:"node_labels"`
	Taints    json.RawMessage `arg:"node_taints"`
}

// Kept returns those that every run converges. It reads them as kubespray's roles node-label
// and node-taint do. What those ignore gets a warning.
func (s Settings) Kept() (marks kube.Marks, warnings []string, err error) {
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
	for text := range strings.FieldsSeq(strings.Join(taints, " ")) {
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

// Taint is a taint as a task or a variable gives it.
type Taint struct {
	Key    string `arg:"key,required" doc:"The taint's key."`
	Value  string `arg:"value" doc:"The taint's value."`
	Effect string `arg:"effect,required" choices:"NoSchedule,PreferNoSchedule,NoExecute" doc:"What the taint does to pods that do not tolerate it."`
}

// ParseShorthand reads a taint as node_taints spells it.
func (t *Taint) ParseShorthand(text string) error {
	parsed, err := kube.ParseTaint(text)
	*t = Taint{Key: parsed.Key, Value: parsed.Value, Effect: parsed.Effect}
	return err
}

// Taints returns them as Kubernetes has them.
func Taints(given []Taint) []kube.Taint {
	taints := make([]kube.Taint, len(given))
	for i, t := range given {
		taints[i] = kube.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
	}
	return taints
}

// Registration replaces the taints that go with a host's part in the cluster.
type Registration struct {
	JoinTaints *[]Taint `arg:"kubeadm_join_taints" doc:"The taints with which the Node registers, each as C(KEY=VALUE:EFFECT) or as a mapping of C(key), C(value) and C(effect). When not set, a control-plane host or a host of C(calico_rr) is tainted unless it is also in C(kube_node)."`
}

// TaintsOfPart returns the taints that go with a host's part in the cluster.
func TaintsOfPart(host string, inventory operation.Inventory) []kube.Taint {
	var key string
	switch {
	case slices.Contains(inventory.ControlPlane, host):
		key = kube.ControlPlaneRole
	case slices.Contains(inventory.RouteReflector, host):
		key = "node-role.kubernetes.io/calico-rr"
	}
	if key == "" || slices.Contains(inventory.Node, host) {
		return nil
	}
	return []kube.Taint{{Key: key, Effect: "NoSchedule"}}
}

// AtJoin returns the taints with which a host registers: the user's own, or else those of its part.
func (r Registration) AtJoin(ofPart []kube.Taint) []kube.Taint {
	if r.JoinTaints != nil {
		return Taints(*r.JoinTaints)
	}
	return ofPart
}

// Known is all of these, for a job that does not set the endpoint facts on which they may depend.
type Known struct {
	Settings
	Registration
	Unknown []string `arg:"unknown variables"`
}
