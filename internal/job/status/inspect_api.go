package status

import (
	"context"
	"slices"

	"keelson/internal/engine/survey"
	"keelson/internal/system/kube"
)

// API is what a control-plane host's own API server said.
type API struct {
	Failure string // why the rest is not known

	Nodes      []*kube.Node
	ConfigMaps ConfigMaps
}

// askAPIServer returns nil when the host has none that is ready.
func (m Machine) askAPIServer(ctx context.Context, entry survey.Host) *API {
	if !entry.IsReady {
		return nil
	}
	api, err := m.DialOwn()
	var nodes []*kube.Node
	if err == nil {
		nodes, err = api.AllNodes(ctx)
	}
	if err != nil {
		return &API{Failure: err.Error()}
	}
	for _, node := range nodes { // the answer grows with the cluster, so it has only what is judged
		node.Metadata = kube.Metadata{Name: node.Metadata.Name, Labels: node.Metadata.Labels}
		node.Status.Conditions = slices.DeleteFunc(node.Status.Conditions, func(c kube.Condition) bool {
			return c.Type != "Ready"
		})
	}
	admin, _ := m.AdminCredentials() // it has just signed in
	return &API{Nodes: nodes, ConfigMaps: readConfigMaps(ctx, api, kube.Pins(admin.CAs))}
}
