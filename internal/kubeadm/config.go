package kubeadm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"gopkg.in/yaml.v3"
)

// FirstV1beta4 is the first minor version that takes kubeadm.k8s.io/v1beta4.
const FirstV1beta4 = 31

// Taint is a taint of a Node.
type Taint struct {
	Key    string `yaml:"key"`
	Value  string `yaml:"value,omitempty"`
	Effect string `yaml:"effect"`
}

// Node is what a user decides about a joining node.
type Node struct {
	Name             string
	CRISocket        string
	Taints           *[]Taint // nil leaves kubeadm's default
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

// JoinConfiguration renders the configuration for the kubeadm of that minor version.
func JoinConfiguration(minor int, node Node, discovery Discovery) ([]byte, error) {
	found, registration := discovery.fields(), fields{"name": node.Name}
	config := fields{"kind": "JoinConfiguration", "caCertPath": discovery.CACertPath, "discovery": found, "nodeRegistration": registration}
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
		config["controlPlane"] = fields{"localAPIEndpoint": fields{"advertiseAddress": node.AdvertiseAddress, "bindPort": node.BindPort}}
	}
	if len(node.KubeletArgs) > 0 {
		registration["kubeletExtraArgs"] = extraArgs(minor, node.KubeletArgs)
	}
	if minor < FirstV1beta4 {
		config["apiVersion"], found["timeout"] = "kubeadm.k8s.io/v1beta3", node.DiscoveryTimeout
	} else {
		timeouts := map[string]time.Duration{"discovery": node.DiscoveryTimeout}
		maps.Copy(timeouts, node.Timeouts)
		config["apiVersion"], config["timeouts"] = "kubeadm.k8s.io/v1beta4", timeouts
	}
	return render(config)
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

func extraArgs(minor int, args map[string]string) any {
	if minor < FirstV1beta4 {
		return args
	}
	var list []fields
	for _, name := range slices.Sorted(maps.Keys(args)) {
		list = append(list, fields{"name": name, "value": args[name]})
	}
	return list
}

// ClusterConfiguration is what a join needs to know of the cluster's own configuration.
type ClusterConfiguration struct {
	APIVersion      string `yaml:"apiVersion"`
	Kind            string
	CertificatesDir string `yaml:"certificatesDir"`
	Etcd            struct {
		Local struct {
			DataDir string `yaml:"dataDir"`
		}
		External *struct {
			CAFile   string `yaml:"caFile"`
			CertFile string `yaml:"certFile"`
			KeyFile  string `yaml:"keyFile"`
		}
	}

	document *yaml.Node
}

// ParseClusterConfiguration finds the ClusterConfiguration among the documents of a text.
func ParseClusterConfiguration(text []byte) (*ClusterConfiguration, error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		config := &ClusterConfiguration{CertificatesDir: "/etc/kubernetes/pki", document: &yaml.Node{}}
		config.Etcd.Local.DataDir = "/var/lib/etcd"
		if err := decoder.Decode(config.document); errors.Is(err, io.EOF) {
			return nil, errors.New("it holds no ClusterConfiguration")
		} else if err != nil {
			return nil, fmt.Errorf("it is not valid YAML: %w", err)
		}
		if config.document.Decode(config) == nil && config.Kind == "ClusterConfiguration" {
			return config, nil
		}
	}
}

// UploadConfiguration renders what "kubeadm init phase upload-certs" needs to use a key of our choosing.
// The key cannot be a flag beside --config, and without --config an external etcd's files are left out.
func (c *ClusterConfiguration) UploadConfiguration(certificateKey string) ([]byte, error) {
	return render(fields{
		"apiVersion":     c.APIVersion,
		"kind":           "InitConfiguration",
		"certificateKey": certificateKey,
		// The phase uses neither. Left out, kubeadm would try to detect them, which fails on some hosts.
		"localAPIEndpoint": fields{"advertiseAddress": "192.0.2.1"},
		"nodeRegistration": fields{"name": "unused", "criSocket": "unix:///unused.sock"},
	}, c.document)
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
