package kubeadmjoin

import (
	"cmp"
	"encoding/json"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/job/join"
	"keelson/internal/system/kubeadm"
	"keelson/modules/nodemarks"
)

// The role's variables, and how they become the module's arguments.

// serverSettings say where the API servers are.
type serverSettings struct {
	APIServers []string         `arg:"kubeadm_join_api_servers" doc:"The API servers to try, as HOST:PORT or URLs. When empty, C(kubeadm_discovery_address) and every control-plane host."`
	APIPort    int              `arg:"kubeadm_join_api_port" default:"6443" role:"{{ kube_apiserver_port | default(6443 if loadbalancer_apiserver is defined else apiserver_access_port | default(6443)) }}" doc:"The port of the control-plane hosts' API servers. Defaults to C(kube_apiserver_port), or 6443."`
	APITimeout ansible.Duration `arg:"kubeadm_join_api_timeout" default:"180s" doc:"How long to wait for an API server, for the Node's name to be free, for the Node to register, and for a resumed control plane. Give seconds, or text such as C(3m)."`

	// The role endpoint_facts sets these.
	DiscoveryAddress string          `arg:"kubeadm_discovery_address"`
	Endpoint         string          `arg:"kube_apiserver_endpoint"`
	Cluster          json.RawMessage `arg:"endpoint_facts_cluster"`
}

// servers lists the discovery address, each control-plane host, and the endpoint that this host will use.
func (s serverSettings) servers(inventory operation.Inventory) []string {
	if len(s.APIServers) > 0 {
		return s.APIServers
	}
	servers, addresses := []string{s.DiscoveryAddress}, s.addresses()
	for _, host := range inventory.ControlPlane {
		if address := addresses[host].AccessAddress; address != "" {
			servers = append(servers, net.JoinHostPort(address, strconv.Itoa(s.APIPort)))
		}
	}
	return append(servers, s.Endpoint)
}

// addresses leaves out a host whose address is not known.
func (s serverSettings) addresses() map[string]endpoints.Addresses {
	var cluster struct {
		Addresses map[string]endpoints.Addresses
	}
	_ = json.Unmarshal(s.Cluster, &cluster)
	return cluster.Addresses
}

type configDirSetting struct {
	ConfigDir ansible.Path `arg:"kubeadm_join_config_dir" role:"{{ kube_config_dir | default('/etc/kubernetes') }}" doc:"Where the node's kubeconfigs, manifests and join configuration are. Defaults to C(kube_config_dir), or C(/etc/kubernetes)."`
}

// machine returns the host with its files in that folder, if they are.
func (s configDirSetting) machine(standard kubeadm.Machine) kubeadm.Machine {
	options := join.Options{Machine: standard}
	options.UseConfigDir(string(s.ConfigDir))
	return options.Machine
}

// nodeSettings are read for every host in every run, so they are as few as can tell whether it has converged.
type nodeSettings struct {
	serverSettings
	markSettings
	configDirSetting
	NodeName         string           `arg:"kubeadm_join_node_name" role:"{{ kube_override_hostname | default('') }}" doc:"The Node's name. Defaults to C(kube_override_hostname), or the inventory name. When C(kube_override_hostname) is empty it is the host's own hostname, unless the host has joined under its inventory name."`
	OverrideHostname *string          `arg:"kube_override_hostname"`
	SkipPhases       []string         `arg:"kubeadm_join_phases_skip" doc:"Phases of C(kubeadm join) to skip."`
	WaitReady        bool             `arg:"kubeadm_join_wait_ready" doc:"Wait until each Node is Ready, which needs a pod network."`
	ReadyTimeout     ansible.Duration `arg:"kubeadm_join_ready_timeout" default:"5m" doc:"With C(kubeadm_join_wait_ready), how long to wait for each Node to be Ready, in seconds or as text such as C(5m)."`
	// Only a join needs this, and a bad one should not wait for the day of a join.
	Timeout ansible.Limit `arg:"kubeadm_join_timeout" default:"10m" doc:"How long one run of kubeadm may take before it is ended, in seconds or as text such as C(10m)."`
}

// usesHostname reports whether the inventory leaves the Node's name to kubeadm.
func (s *nodeSettings) usesHostname() bool {
	return s.NodeName == "" && s.OverrideHostname != nil && strings.TrimSpace(*s.OverrideHostname) == ""
}

func (s *nodeSettings) args(host string, inventory operation.Inventory) *args {
	a := &args{
		APIServers:       s.servers(inventory),
		ControlPlane:     slices.Contains(inventory.ControlPlane, host),
		BindPort:         s.APIPort,
		KubeletAPIServer: s.Endpoint,
		SkipPhases:       s.SkipPhases,
		APITimeout:       s.APITimeout,
		WaitReady:        s.WaitReady,
		ReadyTimeout:     s.ReadyTimeout,
	}
	if !s.usesHostname() {
		a.NodeName = cmp.Or(s.NodeName, host)
	}
	return a
}

func (s *nodeSettings) options(run *operation.Run, a *args, machine kubeadm.Machine) (join.Options, error) {
	options, err := a.options(run.Task, machine)
	options.UseConfigDir(string(s.ConfigDir))
	if options.InventoryName = run.Host; s.usesHostname() {
		options.FormerName = nodeName(run.Host) // version 0.1.0 took an empty setting for the inventory name
	}
	return options, err
}

// joinSettings are read only for a host that has to join.
type joinSettings struct {
	nodeSettings
	nodemarks.Registration
	AdvertiseAddress string `arg:"kube_apiserver_address"`
	ContainerManager string `arg:"container_manager"`

	Token            string                      `arg:"kubeadm_join_token,secret" role:"{{ kubeadm_token | default('') }}" doc:"A bootstrap token to use as it is, and not revoke. Defaults to C(kubeadm_token). When empty, one is made."`
	FileDiscovery    bool                        `arg:"kubeadm_join_file_discovery" role:"{{ kubeadm_use_file_discovery | default(remove_anonymous_access | default(false)) }}" doc:"Whether kubeadm finds the cluster through a kubeconfig file, with no anonymous access. Defaults to C(kubeadm_use_file_discovery), or C(remove_anonymous_access)."`
	ExternalCA       bool                        `arg:"kubeadm_join_external_ca" role:"{{ kube_external_ca_mode | default(false) }}" doc:"Whether you have placed each host's certificates yourself, for kubeadm's external CA mode. Defaults to C(kube_external_ca_mode)."`
	BinDir           ansible.Path                `arg:"kubeadm_join_bin_dir" default:"/usr/local/bin" role:"{{ bin_dir | default('/usr/local/bin') }}" doc:"The folder that holds kubeadm. Defaults to C(bin_dir), or the first of C(/usr/local/bin), C(/usr/bin) and C(/opt/bin) that does."`
	CertDir          ansible.Path                `arg:"kubeadm_join_cert_dir" role:"{{ kube_cert_dir | default('') }}" doc:"The folder of C(ca.crt). Defaults to C(kube_cert_dir), or the cluster's C(certificatesDir)."`
	PatchesDir       ansible.Path                `arg:"kubeadm_join_patches_dir" role:"{{ kubeadm_patches_dir | default(kubeadm_join_config_dir ~ '/patches') if kubeadm_patches | default([]) else '' }}" doc:"A folder of kubeadm patches. Defaults to C(kubeadm_patches_dir) when C(kubeadm_patches) has any."`
	Validate         bool                        `arg:"kubeadm_join_validate" default:"true" role:"{{ kubeadm_config_validate_enabled | default(true) }}" doc:"Have kubeadm validate the configuration. Defaults to C(kubeadm_config_validate_enabled), or true."`
	CRISocket        string                      `arg:"kubeadm_join_cri_socket" role:"{{ cri_socket | default('') }}" doc:"The container runtime's socket. Defaults to C(cri_socket), that of C(container_manager), or what kubeadm detects."`
	KubeletArgs      map[string]string           `arg:"kubeadm_join_kubelet_extra_args" doc:"Flags for the kubelet, named without their dashes."`
	IgnorePreflight  []string                    `arg:"kubeadm_join_ignore_preflight_errors" role:"{{ kubeadm_ignore_preflight_errors | default([]) }}" doc:"kubeadm's preflight checks whose errors are only warnings. Defaults to C(kubeadm_ignore_preflight_errors)."`
	RemoveStale      bool                        `arg:"kubeadm_join_remove_stale_etcd_member" doc:"With stacked etcd, remove a dead member that has the joining node's name, if the quorum survives."`
	Retries          int                         `arg:"kubeadm_join_retries" default:"3" doc:"How many more times to try a join after a failure that may go away, such as a timeout."`
	DiscoveryTimeout ansible.Duration            `arg:"kubeadm_join_discovery_timeout" default:"5m0s" role:"{{ discovery_timeout | default('5m0s') }}" doc:"How long kubeadm may take to find and verify the cluster. Defaults to C(discovery_timeout), or C(5m0s)."`
	Timeouts         map[string]ansible.Duration `arg:"kubeadm_join_kubeadm_timeouts" doc:"The timeouts of kubeadm's JoinConfiguration, by name, such as C(tlsBootstrap). They need a kubeadm that takes v1beta4."`
}

// socketOf returns the socket that kubespray gives a container_manager, or nothing for one that it does not know.
func socketOf(containerManager string) string {
	return map[string]string{
		"containerd": "unix:///var/run/containerd/containerd.sock",
		"crio":       "unix:///var/run/crio/crio.sock",
		"docker":     "unix:///var/run/cri-dockerd.sock",
	}[containerManager]
}

func (s *joinSettings) args(host string, inventory operation.Inventory) *args {
	a := s.nodeSettings.args(host, inventory)
	a.AdvertiseAddress = s.AdvertiseAddress
	a.Token = s.Token
	a.ExternalCA = s.ExternalCA
	a.BinDir = s.BinDir
	a.ConfigPath = s.inConfigDir(a.configName())
	a.CertDir = s.CertDir
	a.PatchesDir = s.PatchesDir
	a.Validate = s.Validate
	a.CRISocket = cmp.Or(strings.TrimSpace(s.CRISocket), socketOf(s.ContainerManager))
	a.KubeletArgs = s.KubeletArgs
	a.IgnorePreflight = s.IgnorePreflight
	a.RemoveStale = s.RemoveStale
	a.Retries = s.Retries
	a.RetryDelay = ansible.Duration(5 * time.Second)
	a.Timeout = s.Timeout
	a.DiscoveryTimeout = s.DiscoveryTimeout
	a.Timeouts = s.Timeouts
	if s.FileDiscovery {
		a.DiscoveryFile = s.inConfigDir("cluster-info-discovery-kubeconfig.yaml")
	}
	return a
}

func (s *joinSettings) inConfigDir(name string) ansible.Path {
	return ansible.Path(filepath.Join(cmp.Or(string(s.ConfigDir), kubeadm.StandardLayout().KubernetesDir), name))
}
