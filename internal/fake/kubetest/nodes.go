package kubetest

import (
	"context"
	"maps"
	"slices"

	"keelson/internal/system/kube"
)

func (s session) AllNodes(context.Context) ([]*kube.Node, error) {
	return serve(s, func() (nodes []*kube.Node, _ error) {
		for _, name := range slices.Sorted(maps.Keys(s.Nodes)) {
			nodes = append(nodes, new(*s.Nodes[name]))
		}
		return nodes, nil
	})
}

func (s session) CreateNode(_ context.Context, metadata kube.Metadata, spec kube.NodeSpec) error {
	return s.change(func() error {
		s.Nodes[metadata.Name] = &kube.Node{Metadata: metadata, Spec: spec}
		return nil
	})
}
