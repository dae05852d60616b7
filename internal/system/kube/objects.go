package kube

import "slices"

// ControlPlaneRole is the label, and the key of the taint, with which kubeadm marks a control-plane Node.
const ControlPlaneRole = "node-role.kubernetes.io/control-plane"

// Metadata is part of an object's metadata. Like the other types here, it has only the fields that we use.
type Metadata struct {
	Name            string            `json:"name,omitempty"`
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	OwnerReferences []Metadata        `json:"ownerReferences,omitempty"`
}

// ConfigMap is a Kubernetes ConfigMap.
type ConfigMap struct {
	Metadata Metadata          `json:"metadata"`
	Data     map[string]string `json:"data"`
}

// Secret is a Kubernetes Secret.
type Secret struct {
	Metadata Metadata          `json:"metadata"`
	Type     string            `json:"type,omitempty"`
	Data     map[string][]byte `json:"data,omitempty"`
}

// Node is a Kubernetes Node. Its methods take nil for a Node that does not exist.
type Node struct {
	Metadata Metadata
	Spec     NodeSpec
	Status   Status
}

// NodeSpec is a Node's spec.
type NodeSpec struct {
	Taints        []Taint `json:"taints,omitempty"`
	ProviderID    string  `json:"providerID,omitempty"`
	Unschedulable bool    `json:"unschedulable,omitempty"`
}

// NodePatch is a merge patch. Labels and annotations are added to the Node's, and taints replace the Node's.
// With a resource version, it fails with [ErrConflict] when the Node has changed since.
type NodePatch struct {
	Metadata Metadata `json:"metadata"`
	Spec     NodeSpec `json:"spec,omitzero"`
}

// Status is a Node's or a Pod's status.
type Status struct {
	Conditions []Condition
	Addresses  []NodeAddress
}

// Condition is one of the conditions in a status.
type Condition struct{ Type, Status, Message string }

func (s Status) ready() Condition {
	if i := slices.IndexFunc(s.Conditions, func(c Condition) bool { return c.Type == "Ready" }); i >= 0 {
		return s.Conditions[i]
	}
	return Condition{Status: "Unknown", Message: "it has not reported yet"}
}

// IsControlPlane reports whether the Node exists and is marked as a control plane.
func (n *Node) IsControlPlane() bool {
	if n == nil {
		return false
	}
	_, marked := n.Metadata.Labels[ControlPlaneRole]
	return marked
}

// Readiness reports whether the Node exists and is Ready, and what its kubelet says about that.
func (n *Node) Readiness() (ready bool, message string) {
	if n == nil {
		return false, "it does not exist"
	}
	return n.Status.ready().Status == "True", n.Status.ready().Message
}

// HasLiveKubelet reports whether the Node exists and a kubelet is keeping its status up to date.
func (n *Node) HasLiveKubelet() bool { return n != nil && n.Status.ready().Status != "Unknown" }
