package status

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"keelson/internal/kube"
	"keelson/internal/kubeadm/certs"
	"keelson/internal/kubeadm/pointers"
	"keelson/internal/pki"
)

// Pointers say where a host's programs look for etcd, and for an API server.
type Pointers struct {
	EtcdServers, EventServers []string
	Kubeconfigs               []Pointer
}

// Pointer is one place that names an API server.
type Pointer struct {
	Place    string
	Server   string
	IsSilent bool `json:",omitempty"` // nothing answered there, when this host asked
}

// ConfigMaps is what the cluster tells a host that joins.
type ConfigMaps struct {
	Failure                   string
	EtcdServers, EventServers []string
	EtcdEndpoints             []string
	Servers                   []Pointer
}

func (m Machine) readPointers(ctx context.Context, host *Host) {
	if server, err := pointers.ReadAPIServer(m.Layout.Manifest(certs.APIServer)); err == nil {
		host.Pointers.EtcdServers, host.Pointers.EventServers = server.EtcdServers, server.Overrides.EventServers()
	}
	home := filepath.Dir(filepath.Dir(m.AdminCopy))
	for _, file := range pointers.ReadKubeconfigs(m.Layout, home) {
		// What root keeps in its home may be for another cluster.
		if file.Path == m.AdminCopy && (host.ControlPlane == nil || host.ControlPlane.Copy == nil) {
			continue
		}
		if file.Problem != "" {
			host.note(errors.New(file.Problem))
			continue
		}
		host.Pointers.Kubeconfigs = append(host.Pointers.Kubeconfigs, Pointer{Place: file.Path, Server: file.Server})
	}
	knock(ctx, host.Pointers.Kubeconfigs)
}

func readConfigMaps(ctx context.Context, api kube.API) ConfigMaps {
	stored, err := pointers.ReadStored(ctx, api)
	if err != nil {
		return ConfigMaps{Failure: err.Error()}
	}
	endpoint := stored.ControlPlaneEndpoint
	if _, _, err := net.SplitHostPort(endpoint); err != nil && endpoint != "" {
		endpoint = net.JoinHostPort(strings.Trim(endpoint, "[]"), "6443")
	}
	servers := slices.DeleteFunc([]Pointer{
		{Place: pointers.KubeadmConfig.Name, Server: "https://" + endpoint},
		{Place: pointers.ClusterInfo.Name, Server: stored.ClusterInfoServer},
		{Place: pointers.KubeProxy.Name, Server: stored.KubeProxyServer},
	}, func(p Pointer) bool { return kube.Host(p.Server) == "" })
	knock(ctx, servers)
	return ConfigMaps{
		EtcdServers: stored.EtcdServers, EventServers: stored.Overrides.EventServers(),
		EtcdEndpoints: stored.EtcdEndpoints, Servers: servers,
	}
}

// knock tries each server once. Only that tells a host that has left from a balancer which the inventory does not name.
func knock(ctx context.Context, all []Pointer) {
	isSilent := map[string]*bool{}
	var knocking sync.WaitGroup
	for _, pointer := range all {
		if isSilent[pointer.Server] != nil {
			continue
		}
		silent := new(false)
		isSilent[pointer.Server] = silent
		knocking.Go(func() {
			server, err := kube.ServerURL(pointer.Server)
			if err == nil { // a URL with a path is some gateway's, which is not ours to judge
				_, err = pki.Served(ctx, strings.TrimPrefix(server, "https://"))
				*silent = err != nil
			}
		})
	}
	knocking.Wait()
	for i := range all {
		all[i].IsSilent = *isSilent[all[i].Server]
	}
}
