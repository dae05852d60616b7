package repoint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/parallel"
	"keelson/internal/engine/match"
	"keelson/internal/system/kube"
)

// RemainingHost is a control-plane host that the inventory has, and that is not leaving.
type RemainingHost struct {
	Host, Node string
	Addresses  match.Names // empty when they are not known
	Servers    []string    // the URLs of its API server, best first; none when it has none, or did not answer
}

// ControlPlane is who stays and who goes, as far as the inventory and the user say.
type ControlPlane struct {
	Remaining []RemainingHost
	Balancers match.Names
	Leaving   match.Names // the addresses of the hosts that are leaving now, and their Nodes' names
	Declared  match.Names // those that the user says are of hosts that have left
}

// Servers returns the URL of every API server that may answer.
func (c ControlPlane) Servers() (servers []string) {
	for _, remaining := range c.Remaining {
		servers = append(servers, remaining.Servers...)
	}
	return servers
}

// census sorts addresses into those of hosts that stay, and those of control-plane hosts that have left.
type census struct {
	staying  match.Names
	departed match.Names
	unplaced []string // the remaining hosts that could be at any address
}

// takeCensus needs evidence to call an address departed. A balancer that is down looks just like a dead host.
func takeCensus(plane ControlPlane, nodes []*kube.Node) census {
	c := census{staying: slices.Clone(plane.Balancers), departed: slices.Concat(plane.Leaving, plane.Declared)}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node *kube.Node) bool { return !node.IsControlPlane() })
	isLeaving := func(node *kube.Node) bool { return plane.Leaving.Has(node.Metadata.Name) }
	var signs []match.Signs
	for _, remaining := range plane.Remaining {
		own := match.Signs{Name: remaining.Host, Addresses: slices.Concat(remaining.Addresses, match.Names{remaining.Host})}
		// A name that no Node has is only the inventory's guess, and must not keep the host from its Node.
		if slices.ContainsFunc(nodes, func(node *kube.Node) bool { return node.Metadata.Name == remaining.Node }) {
			own.Node = remaining.Node
		}
		signs = append(signs, own)
	}
	nodeOf, unclaimed := match.Nodes(signs, slices.DeleteFunc(slices.Clone(nodes), isLeaving))
	for _, remaining := range plane.Remaining {
		node := nodeOf[remaining.Host]
		c.staying = slices.Concat(c.staying, node.Addresses(), remaining.Addresses,
			match.Names{remaining.Host, remaining.Node})
		if node == nil && len(remaining.Addresses) == 0 {
			c.unplaced = append(c.unplaced, remaining.Host)
		}
	}
	for _, node := range nodes {
		if isLeaving(node) {
			unclaimed = append(unclaimed, node)
		}
	}
	for _, node := range unclaimed {
		if len(c.unplaced) == 0 {
			c.departed = append(c.departed, node.Addresses()...)
		}
	}
	c.departed = slices.DeleteFunc(c.departed, c.staying.Has)
	return c
}

// covers returns nil when a server answers under a certificate that is valid for the URL's name.
func (m Machine) covers(ctx context.Context, server string, credentials kube.Credentials) error {
	_, err := m.Dial(server, credentials).ClusterInfo(ctx)
	if kube.IsDenied(err) || errors.Is(err, kube.ErrNotFound) {
		return nil
	}
	return err
}

// silent returns those of the servers that do not serve the cluster.
func (m Machine) silent(ctx context.Context, servers []string, trust kube.Credentials) []string {
	serving, _ := parallel.Map(servers, func(server string) (string, error) {
		if err := m.covers(ctx, server, trust); err != nil {
			return "", err
		}
		return server, nil
	})
	return slices.DeleteFunc(slices.Clone(servers), func(server string) bool { return slices.Contains(serving, server) })
}

// successor returns the API server that takes the place of a departed one. One that is in use comes first.
func (m Machine) successor(
	ctx context.Context, plane ControlPlane, inUse string, admin kube.Credentials,
) (string, error) {
	candidates := plane.Servers()
	if slices.Contains(candidates, inUse) {
		candidates = slices.Insert(candidates, 0, inUse)
	}
	var refusals []string
	for _, server := range slices.DeleteFunc(candidates, isLoopback) {
		_, err := m.Dial(server, admin).ClusterInfo(ctx)
		if err == nil {
			return server, nil
		}
		refusals = append(refusals, err.Error())
	}
	return "", fmt.Errorf("no remaining API server answers with a certificate that covers its address, "+
		"so run keelson.kube.kubeadm_certs: %s", strings.Join(refusals, "; "))
}
