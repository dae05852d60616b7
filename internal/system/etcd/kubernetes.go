package etcd

import (
	"context"
	"strings"
)

// HoldsKubernetes reports whether an API server has ever stored its objects in this cluster.
func (c Client) HoldsKubernetes(ctx context.Context) (bool, error) {
	writes, err := c.read(ctx, rangeRequest{Key: "/registry/namespaces/kube-system", KeysOnly: true})
	return len(writes) > 0, err
}

// APIServerAddresses returns the addresses that Kubernetes' API servers have recorded in this member's data.
func (c Client) APIServerAddresses(ctx context.Context) ([]string, error) {
	const prefix, afterPrefix = "/registry/masterleases/", "/registry/masterleases0"
	leases, err := c.read(ctx, rangeRequest{Key: prefix, End: afterPrefix, KeysOnly: true, Serializable: true})
	var addresses []string
	for _, lease := range leases {
		addresses = append(addresses, strings.TrimPrefix(lease.Key, prefix))
	}
	return addresses, err
}
