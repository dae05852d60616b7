package status

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"keelson/internal/base/handshake"
	"keelson/internal/base/parallel"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/localproxy"
)

// Pointers say where a host's programs look for an API server.
type Pointers struct {
	Kubeconfigs []Pointer
	Kubelet     Pointer   // its own among those
	Proxy       string    `json:",omitempty"` // the configuration of its local proxy
	Upstreams   []Pointer `json:",omitempty"`
}

// Pointer is one place that names an API server.
type Pointer struct {
	Place    string
	Server   string
	IsSilent bool `json:",omitempty"` // nothing answered there, when this host asked
}

// ConfigMaps is what the cluster tells a host that joins.
type ConfigMaps struct {
	Failure string
	Stored  pointers.Stored
	Servers []Pointer
	LacksCA bool // cluster-info has another CA than the cluster
}

func (m Machine) readPointers(ctx context.Context, host *Inspection) {
	var all []Pointer
	for _, file := range host.Kubeconfigs {
		if file.Problem == "" {
			all = append(all, Pointer{Place: file.Path, Server: file.Server})
		} else if file.Path != m.AdminCopy() { // what root keeps in its home may be for another cluster
			host.note(errors.New(file.Problem))
		}
	}
	files := len(all)
	proxy, err := localproxy.Read(m.Layout.ManifestDir())
	if host.Note(err); proxy != nil {
		host.Pointers.Proxy = proxy.Config
		for _, upstream := range proxy.Upstreams {
			all = append(all, Pointer{Server: "https://" + upstream})
		}
	}
	knock(ctx, all)
	host.Pointers.Kubeconfigs, host.Pointers.Upstreams = all[:files], all[files:]
	if i := slices.IndexFunc(all, func(p Pointer) bool { return p.Place == m.Layout.KubeletConf() }); i >= 0 {
		host.Pointers.Kubelet = all[i]
	}
}

func readConfigMaps(ctx context.Context, api kube.API, pins []string) ConfigMaps {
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
	return ConfigMaps{Stored: *stored, Servers: servers, LacksCA: stored.LacksCA(pins)}
}

// knock tries each server once. Only that tells a host that has left from a balancer which the inventory does not name.
func knock(ctx context.Context, all []Pointer) {
	var servers []string
	for _, pointer := range all {
		servers = append(servers, pointer.Server)
	}
	servers = slices.Compact(slices.Sorted(slices.Values(servers)))
	isSilent := parallel.Ask(servers, func(given string) bool {
		server, err := kube.ServerURL(given)
		if err != nil {
			return false // a URL with a path is some gateway's, which is not ours to judge
		}
		_, err = handshake.Served(ctx, strings.TrimPrefix(server, "https://"))
		return err != nil
	})
	for i, pointer := range all {
		all[i].IsSilent = isSilent[slices.Index(servers, pointer.Server)]
	}
}
