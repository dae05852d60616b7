package kubeadmjoin

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"keelson/internal/ansible"
	"keelson/internal/kubeadm"
	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/join"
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
	SkipCAPin      bool         `arg:"unsafe_skip_ca_verification" default:"false" excludes:"ca_cert_hashes,cluster_info,discovery_file" doc:"Trust any server that knows the token."`
	ExternalCA     bool         `arg:"external_ca" default:"false" doc:"The certificates and kubeconfig files were placed beforehand. Nothing is downloaded."`

	BinDir          ansible.Path      `arg:"bin_dir" default:"/usr/local/bin" doc:"The folder that holds kubeadm."`
	ConfigPath      ansible.Path      `arg:"config_path" doc:"Where to write the JoinConfiguration. The default is C(kubeadm-controlplane.yaml) or C(kubeadm-client.conf) in C(/etc/kubernetes)."`
	CertDir         ansible.Path      `arg:"cert_dir" doc:"The folder of C(ca.crt). The default is the cluster's C(certificatesDir)."`
	Validate        bool              `arg:"validate" default:"true" doc:"Have kubeadm validate the configuration before it is put in place."`
	CRISocket       string            `arg:"cri_socket" doc:"The container runtime's socket. By default kubeadm detects it."`
	Taints          *[]taint          `arg:"taints" doc:"The Node's taints. By default kubeadm taints a control plane, and an empty list prevents that."`
	KubeletArgs     map[string]string `arg:"kubelet_extra_args" doc:"Flags for the kubelet, named without their dashes."`
	PatchesDir      ansible.Path      `arg:"patches_dir" doc:"A folder of kubeadm patches."`
	SkipPhases      []string          `arg:"skip_phases" doc:"Phases of C(kubeadm join) to skip."`
	IgnorePreflight []string          `arg:"ignore_preflight_errors" doc:"Preflight checks whose errors are only warnings, or C(all)."`
	RemoveStale     bool              `arg:"remove_stale_etcd_member" default:"false" doc:"With stacked etcd, remove a dead member that has this node's name, if the quorum survives."`

	Retries          int                 `arg:"retries" default:"3" doc:"How many more attempts follow a failure that can pass."`
	RetryDelay       duration            `arg:"retry_delay" default:"5s" doc:"The pause between attempts. Every duration is a number of seconds, or text such as C(5m0s)."`
	Timeout          duration            `arg:"timeout" default:"10m" doc:"When to end a run of kubeadm, with its children."`
	APITimeout       duration            `arg:"api_timeout" default:"180s" doc:"How long to wait for an API server, for an old Node of this name to stop being Ready, for the new one to register, and for the pods of a resumed control plane."`
	DiscoveryTimeout duration            `arg:"discovery_timeout" default:"5m0s" doc:"kubeadm's own discovery timeout."`
	Timeouts         map[string]duration `arg:"kubeadm_timeouts" doc:"kubeadm's other timeouts, such as C(tlsBootstrap). They need kubeadm 1.31."`
	WaitReady        bool                `arg:"wait_ready" default:"false" doc:"Wait until the Node is Ready, which needs a pod network."`
	ReadyTimeout     duration            `arg:"ready_timeout" default:"5m" doc:"How long to wait for that."`

	roleArgs
}

type taint struct {
	Key    string `arg:"key,required" doc:"The taint's key."`
	Value  string `arg:"value" doc:"Its value."`
	Effect string `arg:"effect,required" choices:"NoSchedule,PreferNoSchedule,NoExecute" doc:"Its effect."`
}

type duration time.Duration

func (d *duration) UnmarshalJSON(raw []byte) error {
	text := strings.Trim(string(raw), `"`)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%.40s is not a duration: give a number of seconds, or text such as 5m0s", raw)
	}
	*d = duration(parsed)
	return nil
}

func (a *args) options(check bool) (*join.Options, error) {
	layout, configName := join.Standard(), "kubeadm-client.conf"
	if a.ControlPlane {
		configName = "kubeadm-controlplane.yaml"
	}
	o := &join.Options{
		Node:              a.node(),
		Kubeadm:           kubeadm.Command{BinDir: string(a.BinDir), Timeout: time.Duration(a.Timeout)},
		Layout:            layout,
		Token:             strings.TrimSpace(a.Token),
		CertificateKey:    strings.TrimSpace(a.CertificateKey),
		DiscoveryFile:     string(a.DiscoveryFile),
		SkipCAPin:         a.SkipCAPin,
		ConfigPath:        cmp.Or(string(a.ConfigPath), filepath.Join(layout.Kubernetes, configName)),
		CertDir:           string(a.CertDir),
		Validate:          a.Validate,
		ExternalCA:        a.ExternalCA,
		SkipPhases:        words(a.SkipPhases),
		IgnorePreflight:   words(a.IgnorePreflight),
		RemoveStaleMember: a.RemoveStale,
		Retries:           a.Retries,
		RetryDelay:        time.Duration(a.RetryDelay),
		APITimeout:        time.Duration(a.APITimeout),
		Check:             check,
	}
	if a.WaitReady {
		o.ReadyTimeout = max(time.Duration(a.ReadyTimeout), 1)
	}
	if a.Timeout == 0 {
		return nil, errors.New("argument timeout must be more than zero")
	}
	return o, cmp.Or(a.setServers(o), a.setTrust(o))
}

func (a *args) node() kubeadm.Node {
	hostname, _ := os.Hostname() // an empty name is refused later
	node := kubeadm.Node{
		Name:             strings.ToLower(strings.TrimSpace(cmp.Or(a.NodeName, hostname))),
		CRISocket:        strings.TrimSpace(a.CRISocket),
		KubeletArgs:      a.KubeletArgs,
		PatchesDir:       string(a.PatchesDir),
		ControlPlane:     a.ControlPlane,
		AdvertiseAddress: a.AdvertiseAddress,
		BindPort:         a.BindPort,
		DiscoveryTimeout: time.Duration(a.DiscoveryTimeout),
		Timeouts:         map[string]time.Duration{},
	}
	for name, limit := range a.Timeouts {
		node.Timeouts[name] = time.Duration(limit)
	}
	if a.Taints != nil {
		taints := make([]kubeadm.Taint, len(*a.Taints))
		for i, given := range *a.Taints {
			taints[i] = kubeadm.Taint(given)
		}
		node.Taints = &taints
	}
	return node
}

func (a *args) setServers(o *join.Options) (err error) {
	for _, address := range words(a.APIServers) {
		server, err := api.ServerURL(address)
		if err != nil {
			return fmt.Errorf("argument api_servers: %w", err)
		}
		o.Servers = append(o.Servers, server)
	}
	if len(o.Servers) == 0 {
		return errors.New("argument api_servers is empty: give at least one HOST:PORT")
	}
	if a.KubeletAPIServer != "" {
		if o.KubeletServer, err = api.ServerURL(a.KubeletAPIServer); err != nil {
			return fmt.Errorf("argument kubelet_api_server: %w", err)
		}
	}
	return nil
}

func (a *args) setTrust(o *join.Options) (err error) {
	if o.Pins, err = api.ParsePins(words(a.CACertHashes)); err != nil {
		return fmt.Errorf("argument ca_cert_hashes: %w", err)
	}
	if a.ClusterInfo == "" {
		return nil
	}
	if o.ClusterInfo, err = api.ParseKubeconfig([]byte(a.ClusterInfo), ""); err != nil {
		return fmt.Errorf("argument cluster_info: %w", err)
	}
	if len(o.Pins) == 0 {
		o.Pins = api.Pins(o.ClusterInfo.CAs)
	}
	return nil
}

// words drops the blanks that templated lists often hold.
func words(list []string) []string { return strings.Fields(strings.Join(list, " ")) }
