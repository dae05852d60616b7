package status

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"keelson/internal/kube"
	"keelson/internal/kubeadm/certs"
	"keelson/internal/staticpod"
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
	server, err := staticpod.Open(m.Layout.Manifest(certs.APIServer))
	if err != nil {
		return &API{NotSetUp: errors.Is(err, fs.ErrNotExist), NotReady: err.Error(), Failure: err.Error()}
	}
	answer := &API{}
	if err := server.CheckReady(ctx, server.ReadyURL); err != nil {
		answer.NotReady, answer.Failure = err.Error(), err.Error()
	} else if err := m.askAsAdmin(ctx, strings.TrimSuffix(server.ReadyURL, "/readyz"), answer); err != nil {
		answer.Failure = err.Error()
	}
	return answer
}

func (m Machine) askAsAdmin(ctx context.Context, server string, answer *API) error {
	admin, err := kube.ReadKubeconfig(m.Layout.AdminConf())
	if err != nil {
		return err
	}
	identity, err := admin.Certificate()
	if err != nil {
		return err
	}
	api := m.Dial(server, kube.Credentials{CAs: admin.CAs, Certificate: identity})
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
