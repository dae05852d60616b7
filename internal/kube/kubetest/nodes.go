package kubetest

import (
	"context"
	"maps"
	"slices"

	"keelson/internal/kube"
)

func (s session) AllNodes(context.Context) ([]*kube.Node, error) {
	return serve(s, func() (nodes []*kube.Node, _ error) {
		for _, name := range slices.Sorted(maps.Keys(s.Nodes)) {
			nodes = append(nodes, new(*s.Nodes[name]))
		}
		return nodes, nil
	})
}

func (s session) CreateNode(_ context.Context, name string, marks kube.Marks) error {
	return s.change(func() error {
		s.Nodes[name] = &kube.Node{
			Metadata: kube.Metadata{Name: name, Labels: marks.Labels}, Spec: kube.NodeSpec{Taints: marks.Taints},
		}
		return nil
	})
}
