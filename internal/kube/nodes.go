package kube

import (
	"context"
	"net/http"
	"net/url"
)

// nodesPerPage keeps an answer well under [maxResponse]. A Node that lists its images is about 15 KiB.
const nodesPerPage = "200"

func (c *client) AllNodes(ctx context.Context) ([]*Node, error) {
	type page struct {
		Metadata struct{ Continue string }
		Items    []*Node
	}
	var nodes []*Node
	query := url.Values{"limit": {nodesPerPage}}
	for {
		got, err := get[page](ctx, c, "/api/v1/nodes?"+query.Encode())
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, got.Items...)
		if got.Metadata.Continue == "" {
			return nodes, nil
		}
		query.Set("continue", got.Metadata.Continue)
	}
}

func (c *client) CreateNode(ctx context.Context, name string, marks Marks) error {
	node := NodePatch{Metadata: Metadata{Name: name, Labels: marks.Labels}, Spec: NodeSpec{Taints: marks.Taints}}
	return c.call(ctx, http.MethodPost, "/api/v1/nodes", node, nil)
}
