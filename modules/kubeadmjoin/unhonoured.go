package kubeadmjoin

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
)

// unhonouredSettings are kubespray's variables that bear on a join, and that the role does not act on.
type unhonouredSettings struct {
	HasCertificateKey bool     `arg:"kubeadm_certificate_key is set"`
	CertControlPlane  bool     `arg:"kubeadm_cert_controlplane"`
	APIName           string   `arg:"kubeadm_config_api_fqdn"`
	UsesGPUs          bool     `arg:"nvidia_accelerator_enabled"`
	GPUHosts          []string `arg:"nvidia_gpu_nodes"`

	EtcdDeployment  string `arg:"etcd_deployment_type"`
	NetworkPlugin   string `arg:"kube_network_plugin"`
	CalicoDatastore string `arg:"calico_datastore"`
	CiliumMode      string `arg:"cilium_identity_allocation_mode"`
}

// warnings names those that would have made a difference to this host's join.
func (u unhonouredSettings) warnings(host string, inventory operation.Inventory, own *joinSettings) []string {
	var warnings []string
	warnIf := func(applies bool, format string, a ...any) {
		if applies {
			warnings = append(warnings, fmt.Sprintf(format, a...))
		}
	}
	isControlPlane := slices.Contains(inventory.ControlPlane, host)
	isTried := func(server string) bool {
		return strings.HasPrefix(strings.TrimPrefix(server, "https://"), u.APIName+":")
	}
	networkUsesEtcd := u.NetworkPlugin == "calico" && u.CalicoDatastore == "etcd" ||
		u.NetworkPlugin == "cilium" && u.CiliumMode == "kvstore"

	warnIf(u.HasCertificateKey && isControlPlane && !own.ExternalCA,
		"kubeadm_certificate_key is not read. The certificates are uploaded under a new key, which lasts for this run.")
	warnIf(u.CertControlPlane && !isControlPlane,
		"kubeadm_cert_controlplane is not honoured. A worker never gets the control plane's certificates.")
	warnIf(u.APIName != "" && !slices.ContainsFunc(own.servers(inventory), isTried),
		"kubeadm_config_api_fqdn is not honoured. To join through %s, list it in kubeadm_join_api_servers.", u.APIName)
	warnIf(u.UsesGPUs && slices.Contains(u.GPUHosts, host),
		"nvidia_gpu_nodes is not honoured. kubespray's own roles set that label and taint, "+
			"and so can node_labels and node_taints.")
	warnIf(u.EtcdDeployment == "kubeadm" && networkUsesEtcd && !isControlPlane,
		"With etcd_deployment_type kubeadm, %s needs etcd's certificates on each worker. "+
			"kubespray's own tasks fetch them, and this role does not.", u.NetworkPlugin)
	warnIf(own.CRISocket == "" && own.ContainerManager != "" && socketOf(own.ContainerManager) == "",
		"container_manager is %q, which is none of containerd, crio and docker, so kubeadm detects the runtime.",
		own.ContainerManager)
	return warnings
}
