package kubeadmjoin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/base/pki"
	"keelson/internal/job/join"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/modules/nodemarks"
)

type args struct {
	APIServers       []string `arg:"api_servers,required" doc:"Addresses of the cluster's API servers, as HOST:PORT or URLs, best first. Each is tried. With stacked etcd, list the control-plane hosts themselves, since etcd is looked for on them."`
	NodeName         string   `arg:"node_name" doc:"The Node's name, which is put in lower case. The default is the host's name."`
	ControlPlane     bool     `arg:"control_plane" default:"false" doc:"Join as a control plane, and not as a worker."`
	AdvertiseAddress string   `arg:"advertise_address" doc:"The IP address of this host's API server and etcd member. A control plane needs it."`
	BindPort         int      `arg:"bind_port" default:"6443" doc:"The port of this host's API server."`
	KubeletAPIServer string   `arg:"kubelet_api_server" doc:"Where a worker's kubelet is to point once it has joined. While that address does not serve the cluster, the kubelet is left as it is, with a warning."`

	Token          string       `arg:"token,secret" doc:"A bootstrap token. A host that has joined needs none."`
	CertificateKey string       `arg:"certificate_key,secret" doc:"The key of C(kubeadm init phase upload-certs). Without it, a control plane needs the shared certificates in place."`
	CACertHashes   []string     `arg:"ca_cert_hashes" doc:"Hashes of the CA to trust, each C(sha256:) and 64 hexadecimal digits."`
	ClusterInfo    string       `arg:"cluster_info" doc:"The kubeconfig in the ConfigMap C(kube-public/cluster-info). Its CA is pinned when O(ca_cert_hashes) is not given."`
	DiscoveryFile  ansible.Path `arg:"discovery_file" doc:"Use file discovery, with the kubeconfig at this path. O(cluster_info), if given, is written there."`
	SkipCAPin      bool         `arg:"unsafe_skip_ca_verification" default:"false" excludes:"ca_cert_hashes,cluster_info,discovery_file" doc:"Trust any server that knows the token, without checking the cluster's CA."`
	ExternalCA     bool         `arg:"external_ca" default:"false" doc:"Whether you have placed the certificates and kubeconfig files yourself, as kubeadm's external CA mode asks. Then nothing is downloaded."`

	BinDir          ansible.Path       `arg:"bin_dir" default:"/usr/local/bin" doc:"The folder that holds kubeadm."`
	ConfigPath      ansible.Path       `arg:"config_path" doc:"Where to write the JoinConfiguration. The default is C(kubeadm-controlplane.yaml) or C(kubeadm-client.conf) in C(/etc/kubernetes)."`
	CertDir         ansible.Path       `arg:"cert_dir" doc:"The folder of C(ca.crt). The default is the cluster's C(certificatesDir)."`
	Validate        bool               `arg:"validate" default:"true" doc:"Have kubeadm validate the configuration before it is put in place."`
	CRISocket       string             `arg:"cri_socket" doc:"The container runtime's socket. By default kubeadm detects it."`
	Taints          *[]nodemarks.Taint `arg:"taints" doc:"The Node's taints, each as a mapping or as C(KEY=VALUE:EFFECT). By default kubeadm taints a control plane, and an empty list prevents that."`
	KubeletArgs     map[string]string  `arg:"kubelet_extra_args" doc:"Flags for the kubelet, named without their dashes."`
	PatchesDir      ansible.Path       `arg:"patches_dir" doc:"A folder of kubeadm patches."`
	SkipPhases      []string           `arg:"skip_phases" doc:"Phases of C(kubeadm join) to skip."`
	IgnorePreflight []string           `arg:"ignore_preflight_errors" doc:"Preflight checks whose errors are only warnings, or C(all)."`
	RemoveStale     bool               `arg:"remove_stale_etcd_member" default:"false" doc:"With stacked etcd, remove a dead member that has this node's name, if the quorum survives."`

	Retries          int                         `arg:"retries" default:"3" doc:"How many more times to try a join after a failure that may go away, such as a timeout."`
	RetryDelay       ansible.Duration            `arg:"retry_delay" default:"5s" doc:"The pause between attempts to join, in seconds or as text such as C(5s)."`
	Timeout          ansible.Limit               `arg:"timeout" default:"10m" doc:"How long one run of kubeadm may take before it is ended with its children, in seconds or as text such as C(10m)."`
	APITimeout       ansible.Duration            `arg:"api_timeout" default:"180s" doc:"How long to wait for an API server, for an old Node of this name to stop being Ready, for the new one to register, and for the pods of a resumed control plane. Give seconds, or text such as C(3m)."`
	DiscoveryTimeout ansible.Duration            `arg:"discovery_timeout" default:"5m0s" doc:"How long kubeadm may take to find and verify the cluster, in seconds or as text such as C(5m)."`
	Timeouts         map[string]ansible.Duration `arg:"kubeadm_timeouts" doc:"The timeouts of kubeadm's JoinConfiguration, by name, such as C(tlsBootstrap). They need a kubeadm that takes v1beta4."`
	WaitReady        bool                        `arg:"wait_ready" default:"false" doc:"Wait until the Node is Ready, which needs a pod network."`
	ReadyTimeout     ansible.Duration            `arg:"ready_timeout" default:"5m" doc:"With C(wait_ready), how long to wait for the Node to be Ready, in seconds or as text such as C(5m)."`
}

func (a *args) command() kubeadm.Command {
	return kubeadm.Command{BinDir: string(a.BinDir), Timeout: a.Timeout.Value()}
}

// configName is the name that kubespray gives the join configuration.
func (a *args) configName() string {
	if a.ControlPlane {
		return "kubeadm-controlplane.yaml"
	}
	return "kubeadm-client.conf"
}

func (a *args) options(task *ansible.Task, machine kubeadm.Machine) (join.Options, error) {
	o := join.Options{
		Node:              a.node(machine.Hostname),
		Machine:           machine,
		Token:             strings.TrimSpace(a.Token),
		CertificateKey:    strings.TrimSpace(a.CertificateKey),
		DiscoveryFile:     string(a.DiscoveryFile),
		SkipCAPin:         a.SkipCAPin,
		ConfigPath:        cmp.Or(string(a.ConfigPath), filepath.Join(machine.Layout.KubernetesDir, a.configName())),
		CertDir:           string(a.CertDir),
		Validate:          a.Validate,
		ExternalCA:        a.ExternalCA,
		SkipPhases:        words(a.SkipPhases),
		IgnorePreflight:   words(a.IgnorePreflight),
		RemoveStaleMember: a.RemoveStale,
		Retries:           a.Retries,
		RetryDelay:        a.RetryDelay.Value(),
		APITimeout:        a.APITimeout.Value(),
		Check:             task.Check,
	}
	if a.WaitReady {
		o.ReadyTimeout = max(a.ReadyTimeout.Value(), 1)
	}
	err := cmp.Or(a.setServers(&o), a.setTrust(&o))
	return o, err
}

// nodeName puts a name in the form that kubeadm gives it.
func nodeName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (a *args) node(hostname string) kubeadm.Node {
	node := kubeadm.Node{
		Name:             nodeName(cmp.Or(a.NodeName, hostname)),
		CRISocket:        strings.TrimSpace(a.CRISocket),
		KubeletArgs:      a.KubeletArgs,
		PatchesDir:       string(a.PatchesDir),
		ControlPlane:     a.ControlPlane,
		AdvertiseAddress: a.AdvertiseAddress,
		BindPort:         a.BindPort,
		DiscoveryTimeout: a.DiscoveryTimeout.Value(),
		Timeouts:         map[string]time.Duration{},
	}
	for name, timeout := range a.Timeouts {
		node.Timeouts[name] = timeout.Value()
	}
	if a.Taints != nil {
		node.Taints = new(nodemarks.Taints(*a.Taints))
	}
	return node
}

func (a *args) setServers(o *join.Options) (err error) {
	if o.Servers, err = serverURLs(a.APIServers); err != nil {
		return err
	}
	if a.KubeletAPIServer != "" {
		if o.KubeletServer, err = serverURL(a.KubeletAPIServer); err != nil {
			return fmt.Errorf("argument kubelet_api_server: %w", err)
		}
	}
	return nil
}

var errHasUser = errors.New("an address has a user or a password, which no API server takes: write HOST:PORT")

func serverURL(address string) (string, error) {
	if strings.Contains(address, "@") {
		return "", errHasUser
	}
	server, err := kube.ServerURL(address)
	if err == nil && pki.IsMistypedAddress(kube.Host(server)) {
		return "", fmt.Errorf("%q has neither an IP address nor a DNS name: correct it", address)
	}
	return server, err
}

func serverURLs(addresses []string) (servers []string, err error) {
	if strings.Contains(strings.Join(addresses, ""), "@") { // a comma may have cut a password in two
		return nil, fmt.Errorf("argument api_servers: %w", errHasUser)
	}
	for _, address := range words(addresses) {
		server, err := serverURL(address)
		if err != nil {
			return nil, fmt.Errorf("argument api_servers: %w", err)
		}
		if !slices.Contains(servers, server) {
			servers = append(servers, server)
		}
	}
	if len(servers) == 0 {
		return nil, errors.New("argument api_servers is empty: give at least one HOST:PORT")
	}
	return servers, nil
}

func (a *args) setTrust(o *join.Options) (err error) {
	if o.Pins, err = kube.ParsePins(words(a.CACertHashes)); err != nil {
		return fmt.Errorf("argument ca_cert_hashes: %w", err)
	}
	if a.ClusterInfo == "" {
		return nil
	}
	if o.ClusterInfo, err = kube.ParseKubeconfig([]byte(a.ClusterInfo), ""); err != nil {
		return fmt.Errorf("argument cluster_info: %w", err)
	}
	if len(o.Pins) == 0 {
		o.Pins = kube.Pins(o.ClusterInfo.CAs)
	}
	return nil
}

// words drops the blanks that templated lists often hold.
func words(list []string) []string { return strings.Fields(strings.Join(list, " ")) }
