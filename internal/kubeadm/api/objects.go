package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"
)

// Where kubeadm keeps what a join reads.
const (
	ClusterInfoPath   = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
	KubeadmConfigPath = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
	SecretsPath       = "/api/v1/namespaces/kube-system/secrets"
	CertsSecretPath   = SecretsPath + "/kubeadm-certs"
)

// Metadata is the part of an object's metadata that a join looks at.
type Metadata struct {
	Name            string            `json:"name,omitempty"`
	Labels          map[string]string `json:"labels,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	OwnerReferences []Metadata        `json:"ownerReferences,omitempty"`
}

// ConfigMap is a Kubernetes ConfigMap.
type ConfigMap struct {
	Data map[string]string `json:"data"`
}

// Secret is a Kubernetes Secret.
type Secret struct {
	Metadata   Metadata          `json:"metadata"`
	Type       string            `json:"type,omitempty"`
	Data       map[string][]byte `json:"data,omitempty"`
	StringData map[string]string `json:"stringData,omitempty"`
}

// Node is a Kubernetes Node.
type Node struct {
	Metadata Metadata
	Status   Status
}

// Status is the part of a Node's or a Pod's status that a join looks at.
type Status struct{ Conditions []Condition }

// Condition is one of those conditions.
type Condition struct{ Type, Status, Message string }

func (s Status) ready() Condition {
	if i := slices.IndexFunc(s.Conditions, func(c Condition) bool { return c.Type == "Ready" }); i >= 0 {
		return s.Conditions[i]
	}
	return Condition{Status: "Unknown", Message: "it has not reported yet"}
}

// ControlPlaneLabel is how kubeadm marks a control-plane Node.
const ControlPlaneLabel = "node-role.kubernetes.io/control-plane"

// IsControlPlane reports whether the Node exists and is marked as a control plane.
func (n *Node) IsControlPlane() bool {
	if n == nil {
		return false
	}
	_, marked := n.Metadata.Labels[ControlPlaneLabel]
	return marked
}

// Readiness reports whether the Node exists and is Ready, and what its kubelet says about that.
func (n *Node) Readiness() (ready bool, message string) {
	if n == nil {
		return false, "it does not exist"
	}
	return n.Status.ready().Status == "True", n.Status.ready().Message
}

// Reports reports whether the Node exists and a kubelet is keeping its status up to date.
func (n *Node) Reports() bool { return n != nil && n.Status.ready().Status != "Unknown" }

// StaticPodIsReady reports whether a node's static pod of kube-system is Ready.
func (c *Client) StaticPodIsReady(ctx context.Context, pod, node string) (bool, error) {
	var mirror struct{ Status Status }
	err := c.Get(ctx, "/api/v1/namespaces/kube-system/pods/"+url.PathEscape(pod+"-"+node), &mirror)
	// A kubelet is forbidden a pod that does not exist yet.
	if HasStatus(err, http.StatusNotFound) || HasStatus(err, http.StatusForbidden) {
		return false, nil
	}
	return mirror.Status.ready().Status == "True", err
}

// NodePath is where the Node of that name is.
func NodePath(name string) string { return "/api/v1/nodes/" + url.PathEscape(name) }

// Node returns the Node of that name, or nil when the server says that there is none.
func (c *Client) Node(ctx context.Context, name string) (*Node, error) {
	var node Node
	if err := c.Get(ctx, NodePath(name), &node); HasStatus(err, http.StatusNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &node, nil
}
