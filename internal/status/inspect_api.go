package status

import (
	"context"
	"errors"
	"io/fs"
)

// API is what a control-plane host's own API server said.
type API struct {
	NotSetUp bool   // the host has no manifest for one
	NotReady string // why it is not
	Failure  string // why the rest is not known

	Nodes      []Node
	ConfigMaps ConfigMaps
}

// Node is one of the cluster's Nodes.
type Node struct {
	Name      string
	Addresses []string
	NotReady  string `json:",omitempty"` // what its kubelet says, when it is not Ready
}

func (m Machine) askAPIServer(ctx context.Context) *API {
	answer := &API{}
	if _, err := m.CheckReady(ctx); err != nil {
		answer.NotSetUp, answer.NotReady, answer.Failure = errors.Is(err, fs.ErrNotExist), err.Error(), err.Error()
	} else if err := m.askAsAdmin(ctx, answer); err != nil {
		answer.Failure = err.Error()
	}
	return answer
}

func (m Machine) askAsAdmin(ctx context.Context, answer *API) error {
	api, err := m.DialOwn()
	if err != nil {
		return err
	}
	nodes, err := api.AllNodes(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		found := Node{Name: node.Metadata.Name}
		for _, address := range node.Status.Addresses {
			found.Addresses = append(found.Addresses, address.Address)
		}
		if ready, message := node.Readiness(); !ready {
			found.NotReady = oneLine(message)
		}
		answer.Nodes = append(answer.Nodes, found)
	}
	answer.ConfigMaps = readConfigMaps(ctx, api)
	return nil
}
