package kubeadm

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"gopkg.in/yaml.v3"

	"keelson/internal/system/kube"
)

// ConfigVersion is a version of kubeadm's configuration.
type ConfigVersion string

// The versions that this package writes.
const (
	V1beta3 ConfigVersion = "kubeadm.k8s.io/v1beta3"
	V1beta4 ConfigVersion = "kubeadm.k8s.io/v1beta4"
)

// unusedSocket keeps kubeadm from looking for a container runtime where it needs none, which fails on some hosts.
const unusedSocket = "unix:///unused.sock"

// Node is what a user decides about a joining node.
type Node struct {
	Name             string
	CRISocket        string
	Taints           *[]kube.Taint // nil leaves kubeadm's default
	KubeletArgs      map[string]string
	PatchesDir       string
	ControlPlane     bool
	AdvertiseAddress string
	BindPort         int
	DiscoveryTimeout time.Duration
	Timeouts         map[string]time.Duration // by kubeadm's field names; v1beta3 has none
}

// Discovery is how kubeadm finds the cluster and comes to trust it.
type Discovery struct {
	Token      string
	File       string // file discovery, when set
	Endpoint   string
	Pins       []string // none skips the verification of the CA
	CACertPath string
}

type fields = map[string]any

// JoinConfiguration renders the configuration in that version.
func JoinConfiguration(version ConfigVersion, node Node, discovery Discovery) ([]byte, error) {
	found, registration := discovery.fields(), fields{"name": node.Name}
	config := fields{
		"apiVersion":       version,
		"kind":             "JoinConfiguration",
		"caCertPath":       discovery.CACertPath,
		"discovery":        found,
		"nodeRegistration": registration,
	}
	if node.CRISocket != "" {
		registration["criSocket"] = node.CRISocket
	}
	if node.Taints != nil {
		registration["taints"] = *node.Taints
	}
	if node.PatchesDir != "" {
		config["patches"] = fields{"directory": node.PatchesDir}
	}
	if node.ControlPlane {
		endpoint := fields{"advertiseAddress": node.AdvertiseAddress, "bindPort": node.BindPort}
		config["controlPlane"] = fields{"localAPIEndpoint": endpoint}
	}
	if len(node.KubeletArgs) > 0 {
		registration["kubeletExtraArgs"] = extraArgs(version, node.KubeletArgs)
	}
	if version == V1beta3 {
		found["timeout"] = node.DiscoveryTimeout
	} else {
		timeouts := map[string]time.Duration{"discovery": node.DiscoveryTimeout}
		maps.Copy(timeouts, node.Timeouts)
		config["timeouts"] = timeouts
	}
	return render(config)
}

// NodeNameIn returns the Node's name in a JoinConfiguration, or nothing when it cannot be read.
func NodeNameIn(config []byte) string {
	var parsed struct {
		Registration struct{ Name string } `yaml:"nodeRegistration"`
	}
	_ = yaml.Unmarshal(config, &parsed)
	return parsed.Registration.Name
}

func (d Discovery) fields() fields {
	if d.File != "" {
		return fields{"tlsBootstrapToken": d.Token, "file": fields{"kubeConfigPath": d.File}}
	}
	token := fields{"apiServerEndpoint": d.Endpoint, "token": d.Token}
	if len(d.Pins) > 0 {
		token["caCertHashes"] = d.Pins
	} else {
		token["unsafeSkipCAVerification"] = true
	}
	return fields{"tlsBootstrapToken": d.Token, "bootstrapToken": token}
}

func extraArgs(version ConfigVersion, args map[string]string) any {
	if version == V1beta3 {
		return args
	}
	var list []fields
	for _, name := range slices.Sorted(maps.Keys(args)) {
		list = append(list, fields{"name": name, "value": args[name]})
	}
	return list
}

func render(documents ...any) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return text.Bytes(), err
}
