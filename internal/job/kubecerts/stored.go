package kubecerts

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/staticpod"
	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

// Stored is what the ConfigMap kubeadm-config says of certificates. A join and an upgrade go by it.
type Stored struct {
	Validity time.Duration
	CertSANs []string
	Endpoint string // the host in controlPlaneEndpoint, which kubeadm adds by itself
}

// Lacks returns those of the names that a certificate made from the ConfigMap would not cover.
func (s Stored) Lacks(names []string) []string {
	return uncovered(canonical(append(slices.Clone(s.CertSANs), s.Endpoint)), names)
}

// DialOwn returns this host's API server, as its administrator sees it.
func (h ControlPlaneHost) DialOwn() (kube.API, error) {
	server, err := staticpod.Open(h.Layout.Manifest(APIServer))
	if err != nil {
		return nil, err
	}
	credentials, err := h.AdminCredentials()
	if err != nil {
		return nil, err
	}
	return h.Dial(strings.TrimSuffix(server.ReadyURL, "/readyz"), credentials), nil
}

// ReadStored asks this host's API server.
func (h ControlPlaneHost) ReadStored(ctx context.Context) (*Stored, error) {
	api, err := h.DialOwn()
	if err != nil {
		return nil, err
	}
	stored, _, err := readStored(ctx, api)
	return stored, err
}

func readStored(ctx context.Context, api kube.API) (*Stored, kube.ConfigMap, error) {
	found, err := api.ConfigMap(ctx, pointers.KubeadmConfig.ConfigMapName)
	if err != nil {
		return nil, found, fmt.Errorf("cannot read the ConfigMap %s: %w", pointers.KubeadmConfig, err)
	}
	config, err := kubeadm.ParseClusterConfiguration(found)
	if err != nil {
		return nil, found, err
	}
	stored := &Stored{config.CertificateValidity, config.APIServer.CertSANs, config.ControlPlaneEndpoint}
	if host, _, err := net.SplitHostPort(stored.Endpoint); err == nil {
		stored.Endpoint = host
	}
	return stored, found, nil
}

// StoreNames adds to certSANs those of the names that it lacks, and returns them. No other byte changes.
func (h ControlPlaneHost) StoreNames(ctx context.Context, names []string) (added []string, err error) {
	api, err := h.DialOwn()
	if err != nil {
		return nil, err
	}
	stored, found, err := readStored(ctx, api)
	if err != nil {
		return nil, err
	}
	if added = stored.Lacks(names); len(added) == 0 {
		return nil, nil
	}
	entry := pointers.KubeadmConfig
	text, err := withCertSANs(found.Data[entry.Key], added)
	if err == nil {
		patch := kube.ConfigMapPatch{Data: map[string]string{entry.Key: text}}
		patch.Metadata.ResourceVersion = found.Metadata.ResourceVersion
		err = api.PatchConfigMap(ctx, entry.ConfigMapName, patch)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot add to certSANs in the ConfigMap %s: %w", entry, err)
	}
	return added, nil
}

func withCertSANs(configuration string, names []string) (string, error) {
	return yamledit.Rewrite(configuration, func(*yamldoc.Node) (edits []yamledit.Edit) {
		for _, name := range names {
			path := yamlpath.Path{{Key: "apiServer"}, {Key: "certSANs"}}
			edits = append(edits, yamledit.Edit{Action: yamledit.Append, Path: path, Value: yamldoc.NewString(name)})
		}
		return edits
	})
}
