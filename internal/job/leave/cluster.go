package leave

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/kubeadm/stacked"
)

// Cluster is the cluster as a remaining control-plane host reaches it.
type Cluster struct {
	machine   Machine
	remaining map[string]Inspection
	limit     time.Duration
	admin     kube.Credentials
	api       kube.API
	config    *kubeadm.ClusterConfiguration
}

// Connect finds one of the remaining hosts' API servers. The one in admin.conf may be the host that is leaving.
func (m Machine) Connect(ctx context.Context, remaining map[string]Inspection, limit time.Duration) (*Cluster, error) {
	admin, err := m.AdminCredentials()
	if err != nil {
		return nil, err
	}
	var servers []string
	for _, name := range slices.Sorted(maps.Keys(remaining)) {
		if host := remaining[name]; host.IsReady {
			servers = append(servers, "https://"+net.JoinHostPort(host.APIServer.Address, host.APIServer.Port))
		}
	}
	wait := retry.Wait{Clock: m.Clock, Limit: limit, For: "an API server"}
	return kube.Ask(ctx, wait, servers, func(ctx context.Context, server string) (*Cluster, error) {
		c := &Cluster{machine: m, remaining: remaining, limit: limit, admin: admin, api: m.Dial(server, admin)}
		stored, err := c.api.KubeadmConfig(ctx)
		if err == nil {
			c.config, err = kubeadm.ParseClusterConfiguration(stored)
		}
		return c, err
	})
}

func (c *Cluster) until(ctx context.Context, what string, try func() error) error {
	return retry.Wait{Clock: c.machine.Clock, Limit: c.limit, For: what}.Until(ctx, try)
}

// Plan observes the cluster and decides. Its error has every refusal.
func (c *Cluster) Plan(
	ctx context.Context, leavers []Leaver, inventory []string, consent Consent,
) ([]Departure, error) {
	s := Situation{
		Leavers: leavers, Remaining: c.remaining, Consent: consent, Inventory: inventory,
		Pins: kube.Pins(c.admin.CAs), IsStacked: c.config.IsStacked(),
	}
	err := c.until(ctx, "the list of Nodes", func() (err error) {
		s.Nodes, err = c.api.AllNodes(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if s.HaveLeft, err = c.namesThatLeft(ctx); err != nil {
		return nil, err
	}
	if consent.Dead {
		if err := c.awaitLapses(ctx, s.nodesOfTheDead()); err != nil {
			return nil, err
		}
	}
	// An external etcd that cannot be asked stops nothing, since the API server shows that it works.
	if s.Etcd, err = c.surveyEtcd(ctx); err != nil && s.IsStacked {
		return nil, fmt.Errorf("etcd cannot be asked for its members, so see keelson.kube.cluster_status: %w", err)
	}
	if s.Etcd != nil {
		s.Comparison = s.Etcd.CompareData(ctx)
	}
	departures, err := Decide(s)
	for _, d := range departures {
		if d.Drains {
			_, refusal := c.PodsToEvict(ctx, d, consent)
			err = errors.Join(err, refusal)
		}
	}
	return departures, err
}

func (c *Cluster) surveyEtcd(ctx context.Context) (*etcd.Cluster, error) {
	own, err := pointers.ReadAPIServer(c.machine.Layout.Manifest("kube-apiserver"))
	if err != nil {
		return nil, err
	}
	config, err := own.EtcdFiles.TLS()
	if err != nil {
		return nil, err
	}
	if !c.config.IsStacked() {
		return c.machine.Etcd.Survey(ctx, etcd.Access{TLS: config}, own.EtcdServers)
	}
	members := stacked.Members{Network: c.machine.Etcd, TLS: config}
	for _, host := range c.remaining {
		if host.IsReady {
			members.Hosts = append(members.Hosts, host.APIServer.Address)
		}
	}
	return members.Survey(ctx)
}

// RemoveMember counts the quorum anew for each try. A member may look unhealthy for a moment after an election.
func (c *Cluster) RemoveMember(ctx context.Context, member etcd.Member) error {
	return c.until(ctx, "etcd to allow the removal", func() error {
		live, err := c.surveyEtcd(ctx)
		if err == nil {
			err = live.Remove(ctx, member)
		}
		return retry.Transient(err)
	})
}

// DeleteNode deletes a Node, if it is still there.
func (c *Cluster) DeleteNode(ctx context.Context, name string) error {
	return c.until(ctx, "the Node to be deleted", func() error {
		return kube.IgnoreMissing(c.api.DeleteNode(ctx, name))
	})
}

// Retirement returns the order for a host that answers, with the keys that this remaining host is seen to hold.
func (c *Cluster) Retirement() Retirement {
	order := Retirement{CertificatesDir: c.config.CertificatesDir, IsStacked: c.config.IsStacked()}
	order.encryptionConfig = c.machine.encryptionConfig()
	for _, path := range order.sharedKeys() {
		if id := keyID(path); id != "" {
			order.HeldKeys = append(order.HeldKeys, id)
		}
	}
	return order
}
