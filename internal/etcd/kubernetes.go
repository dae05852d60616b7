package etcd

import "context"

// HoldsKubernetes reports whether an API server has ever stored its objects in this cluster.
func (c Client) HoldsKubernetes(ctx context.Context) (bool, error) {
	request := map[string]any{"key": []byte("/registry/namespaces/kube-system"), "keys_only": true}
	var answer struct{ KVs []struct{} }
	err := c.call(ctx, "/v3/kv/range", request, &answer)
	return len(answer.KVs) > 0, err
}
