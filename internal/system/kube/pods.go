package kube

import (
	"context"
	"net/http"
	"net/url"
	"slices"
)

// Pod is a Kubernetes Pod.
type Pod struct {
	Metadata struct {
		Namespace, Name, UID string
		DeletionTimestamp    string
		Annotations          map[string]string
		OwnerReferences      []Owner
	}
	Spec   struct{ Volumes []Volume }
	Status struct{ Phase string }
}

// Owner is an object that a pod belongs to.
type Owner struct {
	Kind       string
	Controller bool
}

func (p Pod) String() string { return p.Metadata.Namespace + "/" + p.Metadata.Name }

// Controller returns the kind of object that would replace the pod, or nothing.
func (p Pod) Controller() string {
	for _, owner := range p.Metadata.OwnerReferences {
		if owner.Controller {
			return owner.Kind
		}
	}
	return ""
}

// IsMirror reports whether the pod only stands for a static pod.
func (p Pod) IsMirror() bool { return p.Metadata.Annotations["kubernetes.io/config.mirror"] != "" }

// HasEnded reports whether all the pod's containers have ended for good.
func (p Pod) HasEnded() bool { return p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" }

// HasEmptyDir reports whether the pod has a volume that is deleted with it.
func (p Pod) HasEmptyDir() bool {
	return slices.ContainsFunc(p.Spec.Volumes, func(volume Volume) bool { return volume.EmptyDir != nil })
}

type object = map[string]any

func (c *client) PodsOn(ctx context.Context, node string) ([]Pod, error) {
	return list[Pod](ctx, c, "/api/v1/pods", url.Values{"fieldSelector": {"spec.nodeName=" + node}})
}

func (c *client) Evict(ctx context.Context, pod Pod, grace int) error {
	options := object{"preconditions": object{"uid": pod.Metadata.UID}}
	if grace >= 0 {
		options["gracePeriodSeconds"] = grace
	}
	eviction := object{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": object{"name": pod.Metadata.Name},
		"deleteOptions": options,
	}
	path := "/api/v1/namespaces/" + url.PathEscape(pod.Metadata.Namespace) + "/pods/" + url.PathEscape(pod.Metadata.Name)
	// A budget refuses as a busy server does, and must not hold up the other pods. The caller asks again.
	return c.callOnce(ctx, http.MethodPost, path+"/eviction", eviction, nil)
}

func (c *client) AnnotateDaemonSet(ctx context.Context, name string, annotations map[string]string) error {
	patch := object{"spec": object{"template": object{"metadata": object{"annotations": annotations}}}}
	return c.call(ctx, http.MethodPatch, "/apis/apps/v1/namespaces/kube-system/daemonsets/"+url.PathEscape(name),
		patch, nil)
}

func (c *client) DeleteNode(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, nodesPath+url.PathEscape(name), nil, nil)
}

// NodeAddress is an IP address or a name that a kubelet has reported.
type NodeAddress struct{ Type, Address string }

// Addresses returns the Node's name, and every address and name that its kubelet has reported.
func (n *Node) Addresses() []string {
	if n == nil {
		return nil
	}
	addresses := []string{n.Metadata.Name}
	for _, reported := range n.Status.Addresses {
		addresses = append(addresses, reported.Address)
	}
	return addresses
}
