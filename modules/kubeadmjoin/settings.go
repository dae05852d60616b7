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

	"keelson/internal/ansible"
	"keelson/internal/endpoints"
	"keelson/internal/kubeadm"
	"keelson/internal/kubeadm/join"
	"keelson/internal/operation"
	"keelson/modules/hold"
	"keelson/modules/nodemarks"
)

// The role's variables, which meta/argument_specs.yml describes, and how they become the module's arguments.

// serverSettings say where the API servers are.
type serverSettings struct {
	APIServers []string         `arg:"kubeadm_join_api_servers"`
	APIPort    int              `arg:"kubeadm_join_api_port" default:"6443"`
	APITimeout ansible.Duration `arg:"kubeadm_join_api_timeout" default:"180s"`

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
	ConfigDir ansible.Path `arg:"kubeadm_join_config_dir"`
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
	NodeName         string           `arg:"kubeadm_join_node_name"`
	OverrideHostname *string          `arg:"kube_override_hostname"`
	SkipPhases       []string         `arg:"kubeadm_join_phases_skip"`
	WaitReady        bool             `arg:"kubeadm_join_wait_ready"`
	ReadyTimeout     ansible.Duration `arg:"kubeadm_join_ready_timeout" default:"5m"`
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
	hold.Settings
	nodemarks.Registration
	AdvertiseAddress string `arg:"kube_apiserver_address"`
	ContainerManager string `arg:"container_manager"`

	Token            string                      `arg:"kubeadm_join_token,secret"`
	FileDiscovery    bool                        `arg:"kubeadm_join_file_discovery"`
	ExternalCA       bool                        `arg:"kubeadm_join_external_ca"`
	BinDir           ansible.Path                `arg:"kubeadm_join_bin_dir" default:"/usr/local/bin"`
	CertDir          ansible.Path                `arg:"kubeadm_join_cert_dir"`
	PatchesDir       ansible.Path                `arg:"kubeadm_join_patches_dir"`
	Validate         bool                        `arg:"kubeadm_join_validate" default:"true"`
	CRISocket        string                      `arg:"kubeadm_join_cri_socket"`
	KubeletArgs      map[string]string           `arg:"kubeadm_join_kubelet_extra_args"`
	IgnorePreflight  []string                    `arg:"kubeadm_join_ignore_preflight_errors"`
	RemoveStale      bool                        `arg:"kubeadm_join_remove_stale_etcd_member"`
	Retries          int                         `arg:"kubeadm_join_retries" default:"3"`
	Timeout          ansible.Limit               `arg:"kubeadm_join_timeout" default:"10m"`
	DiscoveryTimeout ansible.Duration            `arg:"kubeadm_join_discovery_timeout" default:"5m0s"`
	Timeouts         map[string]ansible.Duration `arg:"kubeadm_join_kubeadm_timeouts"`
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
