package pointers

import (
	"context"
	"errors"
	"fmt"

	"gopkg.in/yaml.v3"

	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// Entry is one text in a ConfigMap.
type Entry struct {
	kube.ConfigMapName
	Key string
}

// The entries that hold addresses.
var (
	KubeadmConfig = entry("kube-system", "kubeadm-config", "ClusterConfiguration")
	ClusterInfo   = entry("kube-public", "cluster-info", "kubeconfig")
	KubeProxy     = entry("kube-system", "kube-proxy", "kubeconfig.conf")
)

func entry(namespace, name, key string) Entry {
	return Entry{kube.ConfigMapName{Namespace: namespace, Name: name}, key}
}

// Stored is what the cluster's ConfigMaps tell a host that joins, and kube-proxy.
type Stored struct {
	// From kubeadm-config.
	ControlPlaneEndpoint string // HOST or HOST:PORT, or empty
	IsStacked            bool
	EtcdEndpoints        []string  // of an external etcd
	EtcdServers          []string  // among the API server's extra arguments, where they win over EtcdEndpoints
	Overrides            Overrides // likewise

	ClusterInfoServer string
	KubeProxyServer   string // empty in a cluster without kube-proxy

	ConfigMaps map[Entry]kube.ConfigMap `json:"-"` // as they were read
}

// LacksCA reports whether cluster-info has none of the CAs with these hashes, so that no host could join by it.
func (s *Stored) LacksCA(pins []string) bool {
	info, err := kube.ParseKubeconfig([]byte(s.ConfigMaps[ClusterInfo].Data[ClusterInfo.Key]), "")
	return errors.Is(err, kube.ErrNoCA) || err == nil && len(kube.Pinned(info.CAs, pins)) == 0
}

// ReadStored reads the ConfigMaps, for which the user must be an administrator.
func ReadStored(ctx context.Context, api kube.API) (*Stored, error) {
	read := map[Entry]kube.ConfigMap{}
	for _, entry := range []Entry{KubeadmConfig, ClusterInfo, KubeProxy} {
		found, err := api.ConfigMap(ctx, entry.ConfigMapName)
		if isOptional := entry == KubeProxy; err != nil && (!isOptional || !errors.Is(err, kube.ErrNotFound)) {
			return nil, fmt.Errorf("cannot read the ConfigMap %s: %w", entry, err)
		}
		read[entry] = found
	}
	text := func(entry Entry) []byte { return []byte(read[entry].Data[entry.Key]) }
	config, err := kubeadm.ParseClusterConfiguration(read[KubeadmConfig])
	if err != nil {
		return nil, err
	}
	overrides, err := ParseOverrides(config.APIServer.ExtraArgs.List(OverridesFlag))
	if err != nil {
		return nil, fmt.Errorf("cannot use the ConfigMap %s: %w", KubeadmConfig, err)
	}
	stored := &Stored{
		ControlPlaneEndpoint: config.ControlPlaneEndpoint,
		IsStacked:            config.IsStacked(),
		EtcdServers:          config.APIServer.ExtraArgs.List(ServersFlag),
		Overrides:            overrides,
		ClusterInfoServer:    firstServer(text(ClusterInfo)),
		KubeProxyServer:      firstServer(text(KubeProxy)),
		ConfigMaps:           read,
	}
	if !stored.IsStacked {
		stored.EtcdEndpoints = config.Etcd.External.Endpoints
	}
	return stored, nil
}

// firstServer needs no CA, unlike [kube.ParseKubeconfig]: kube-proxy's is a file that only its pod has.
func firstServer(kubeconfig []byte) string {
	var file struct {
		Clusters []struct{ Cluster struct{ Server string } }
	}
	if yaml.Unmarshal(kubeconfig, &file) != nil || len(file.Clusters) == 0 {
		return ""
	}
	return file.Clusters[0].Cluster.Server
}
