package kube

import (
	"context"
	"net/http"
	"net/url"
)

func (c *client) AllNodes(ctx context.Context) ([]*Node, error) {
	return list[*Node](ctx, c, "/api/v1/nodes", url.Values{})
}

// Lease is a kubelet's heartbeat, which it renews four times in each duration.
type Lease struct {
	RenewTime            string
	LeaseDurationSeconds int
}

func (c *client) NodeLease(ctx context.Context, node string) (Lease, error) {
	const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"
	lease, err := get[struct{ Spec Lease }](ctx, c, leases+url.PathEscape(node))
	return lease.Spec, IgnoreMissing(err)
}

func (c *client) Leader(ctx context.Context, program string) (string, error) {
	const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/"
	lease, err := get[struct {
		Spec struct{ HolderIdentity string }
	}](ctx, c, leases+url.PathEscape(program))
	return lease.Spec.HolderIdentity, err
}

func (c *client) CreateNode(ctx context.Context, metadata Metadata, spec NodeSpec) error {
	return c.call(ctx, http.MethodPost, "/api/v1/nodes", NodePatch{metadata, spec}, nil)
}
