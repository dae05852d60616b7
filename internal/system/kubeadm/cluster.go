package kubeadm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"gopkg.in/yaml.v3"

	"keelson/internal/system/kube"
	"keelson/internal/system/program"
)

// CertsSecret is the Secret that holds the uploaded certificates.
const CertsSecret = "kubeadm-certs"

// ClusterConfiguration is what our jobs need to know of the cluster's own configuration.
type ClusterConfiguration struct {
	APIVersion           string `yaml:"apiVersion"`
	Kind                 string
	CertificatesDir      string        `yaml:"certificatesDir"`
	ControlPlaneEndpoint string        `yaml:"controlPlaneEndpoint"` // HOST or HOST:PORT, or empty
	CertificateValidity  time.Duration `yaml:"certificateValidityPeriod"`
	Etcd                 struct {
		Local struct {
			DataDir   string `yaml:"dataDir"`
			ExtraArgs Flags  `yaml:"extraArgs"`
		}
		External *ExternalEtcd // nil when etcd is stacked
	}
	APIServer struct {
		CertSANs  []string `yaml:"certSANs"`
		Component `yaml:",inline"`
	} `yaml:"apiServer"`
	ControllerManager Component `yaml:"controllerManager"`
	Scheduler         Component

	document *yaml.Node
}

// IsStacked reports whether kubeadm runs etcd on the control-plane hosts. An etcd in static pods need not be.
func (c *ClusterConfiguration) IsStacked() bool { return c.Etcd.External == nil }

// ExternalEtcd says how every API server reaches an external etcd.
type ExternalEtcd struct {
	Endpoints []string
	CAFile    string `yaml:"caFile"`
	CertFile  string `yaml:"certFile"`
	KeyFile   string `yaml:"keyFile"`
}

// Flags are a program's extra flags.
type Flags struct{ program.Flags }

// UnmarshalYAML reads v1beta3's mapping, or v1beta4's list of names and values, in which a name may repeat.
func (f *Flags) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return node.Decode(&f.Flags)
	}
	var byName map[string]string
	err := node.Decode(&byName)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		f.Flags = append(f.Flags, program.Flag{Name: name, Value: byName[name]})
	}
	return err
}

// ParseClusterConfiguration reads the ConfigMap kubeadm-config. A host's own file is never read: it can be older.
func ParseClusterConfiguration(stored kube.ConfigMap) (*ClusterConfiguration, error) {
	config := &ClusterConfiguration{CertificatesDir: "/etc/kubernetes/pki", document: &yaml.Node{}}
	config.Etcd.Local.DataDir = "/var/lib/etcd"
	err := yaml.Unmarshal([]byte(stored.Data["ClusterConfiguration"]), config.document)
	if err == nil {
		err = config.document.Decode(config)
	}
	if err == nil && config.Kind != "ClusterConfiguration" {
		err = errors.New("it holds no ClusterConfiguration")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the ConfigMap kube-system/kubeadm-config: %w", err)
	}
	return config, nil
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
		"nodeRegistration": fields{"name": "unused", "criSocket": unusedSocket},
	}, c.document)
}
