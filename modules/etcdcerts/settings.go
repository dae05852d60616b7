package etcdcerts

import (
	"cmp"
	"fmt"
	"strconv"

	"keelson/internal/base/ansible"
	"keelson/internal/base/safefile"
	"keelson/internal/job/etcdcerts"
	"keelson/modules/etcdcerts/onhost"
)

// hostSettings are the variables of a host that may be inspected. A path is expanded on that host.
type hostSettings struct {
	groupSettings

	Dir   string `arg:"etcd_certs_dir" default:"/etc/ssl/etcd/ssl" role:"{{ etcd_cert_dir | default(etcd_config_dir | default('/etc/ssl/etcd') ~ '/ssl') }}" doc:"The certificate directory. By default C(etcd_cert_dir), else C(/etc/ssl/etcd/ssl)."`
	Owner string `arg:"etcd_certs_owner" role:"{{ etcd_owner | default('') }}" for:"main" doc:"The owner of the certificate directory and its files. By default C(etcd_owner), else what is there is kept."`
	Group string `arg:"etcd_certs_group" role:"{{ etcd_cert_group | default('') }}" for:"main" doc:"The group of the certificate directory and its files. By default C(etcd_cert_group), else what is there is kept."`
	// YAML reads an unquoted 0700 as a number, which a plain template would turn into the text "448".
	DirMode   safefile.Mode `arg:"etcd_certs_dir_mode" role:"{{ '%04o' % etcd_cert_dir_mode if etcd_cert_dir_mode | default('') is number else etcd_cert_dir_mode | default('') }}" for:"main" doc:"The mode of the certificate directory. By default C(etcd_cert_dir_mode), else it is kept, and a new one gets 0700."`
	Mode      safefile.Mode `arg:"etcd_certs_mode" role:"{{ '%04o' % etcd_cert_dir_mode if etcd_cert_dir_mode | default('') is number else etcd_cert_dir_mode | default('') }}" for:"main" doc:"The mode of the certificates and keys. By default C(etcd_cert_dir_mode), else it is kept, and new files follow the directory. A key gets no access for others unless you set this variable to give it."`
	ModeIsSet bool          `arg:"etcd_certs_mode is set"`
	Followers []string      `arg:"etcd_certs_link_dirs" role:"{{ [calico_cert_dir | default('/etc/calico/certs'), cilium_cert_dir | default('/etc/cilium/certs')] }}" for:"main" doc:"Directories whose hard links to the host's pair follow a renewal. By default C(calico_cert_dir) and C(cilium_cert_dir)."`
	Force     bool          `arg:"etcd_certs_force" for:"main" doc:"Replace the certificates and keys of the hosts in the play. C(force_etcd_cert_refresh) is not inherited."`

	CAFile       string `arg:"etcd_certs_ca_file" for:"main" doc:"Your own CA's certificate or chain, in PEM or DER, as a path on any member."`
	CAKeyFile    string `arg:"etcd_certs_ca_key_file" for:"main" doc:"The key of the CA in C(etcd_certs_ca_file), as a path on any member."`
	NewCAFile    string `arg:"etcd_certs_new_ca_file" for:"rotate" doc:"The new CA's certificate or chain, as a path on any member. When empty, a CA is made, but never in place of your own."`
	NewCAKeyFile string `arg:"etcd_certs_new_ca_key_file" for:"rotate" doc:"The key of the CA in C(etcd_certs_new_ca_file), as a path on any member."`
	Manifest     string `arg:"etcd_certs_apiserver_manifest" role:"{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}/kube-apiserver.yaml" for:"main,rotate" doc:"kube-apiserver's manifest, which shows that a host runs it and which pair it reads."`
	EnvFile      string `arg:"etcd_members_env_file" default:"/etc/etcd.env"`

	ChangedEarlier bool `arg:"etcd_secret_changed"`
	Unannounced    bool `arg:"__etcd_certs_unannounced"` // it was changed from another batch, and has not been told
}

func (s hostSettings) history() onhost.History {
	return onhost.History{ChangedEarlier: s.ChangedEarlier, Unannounced: s.Unannounced}
}

// groupSettings are equal for all the hosts of one cluster.
type groupSettings struct {
	EtcdGroup         string `arg:"keelson_etcd_group"`
	ControlPlaneGroup string `arg:"keelson_control_plane_group"`
	NodeGroup         string `arg:"keelson_node_group"`
	ClusterGroup      string `arg:"keelson_cluster_group"`
}

// directory returns a host's directory. Only a member is asked for the user's own CA.
func (s hostSettings) directory(host string, job *job) etcdcerts.Directory {
	directory := etcdcerts.Directory{
		Path: s.Dir, Owner: s.Owner, Group: s.Group, DirMode: s.DirMode, CertMode: s.Mode, KeyMode: s.Mode,
		Host: host, Followers: s.Followers,
	}
	if !s.ModeIsSet { // it comes from the directory's mode
		directory.KeyMode = closedToOthers(s.Mode)
	}
	switch {
	case !job.isMember(host):
	case job.Kind == onhost.Rotating:
		directory.CAFile, directory.CAKeyFile = s.NewCAFile, s.NewCAKeyFile
	default:
		directory.CAFile, directory.CAKeyFile = s.CAFile, s.CAKeyFile
	}
	return directory
}

func closedToOthers(mode safefile.Mode) safefile.Mode {
	if bits, err := strconv.ParseUint(string(mode), 8, 32); err == nil {
		return safefile.Mode(fmt.Sprintf("%04o", bits&^0o007))
	} else if mode == "" {
		return ""
	}
	return mode + ",o="
}

// memberSettings are the variables that only a member is asked for.
type memberSettings struct {
	policy

	DeploymentType string `arg:"etcd_deployment_type"`
	OlderStacked   bool   `arg:"etcd_kubeadm_enabled"` // what etcd_deployment_type: kubeadm was called before
	CertManagement string `arg:"cert_management"`

	// AWX gives every job an ID, under either name, and nothing by which to tell a slice.
	InAWX         bool `arg:"awx_job_id is set"`
	InTower       bool `arg:"tower_job_id is set"`
	CreateCAIsSet bool `arg:"etcd_certs_create_ca is set"`

	// These of kubespray's variables bear on the certificates, and are not honoured.
	ForcesRefresh    bool `arg:"force_etcd_cert_refresh"`
	RefreshIsSet     bool `arg:"force_etcd_cert_refresh is set"`
	HasNodeCertHosts bool `arg:"etcd_node_cert_hosts is set"`
	HasEtcdHosts     bool `arg:"etcd_hosts is set"`
	HasCACertName    bool `arg:"kube_etcd_cacert_file is set"`
	HasCertName      bool `arg:"kube_etcd_cert_file is set"`
	HasKeyName       bool `arg:"kube_etcd_key_file is set"`
}

// whyNotOurs names the setting that leaves the certificates to someone else, if one does.
func (s memberSettings) whyNotOurs() string {
	switch {
	case s.DeploymentType == "kubeadm":
		return "etcd_deployment_type is kubeadm, so etcd is stacked and kubeadm makes its certificates"
	case s.OlderStacked:
		return "etcd_kubeadm_enabled is true, so etcd is stacked and kubeadm makes its certificates"
	case cmp.Or(s.CertManagement, "script") != "script":
		return fmt.Sprintf("cert_management is %s and not script, so you provide etcd's certificates", s.CertManagement)
	}
	return ""
}

func (s memberSettings) warnOfIgnored(task *ansible.Task) {
	const fixedNames = "the files are always ca.pem, node-HOST.pem and node-HOST-key.pem"
	for _, ignored := range []struct {
		isSet             bool
		variable, instead string
	}{
		{s.RefreshIsSet && s.ForcesRefresh, "force_etcd_cert_refresh", "set etcd_certs_force for one run to replace all"},
		{s.HasNodeCertHosts, "etcd_node_cert_hosts", "set etcd_certs_client for each worker that needs a certificate"},
		{s.HasEtcdHosts, "etcd_hosts", "the members are the group etcd, or the one that keelson_etcd_group names"},
		{s.HasCACertName, "kube_etcd_cacert_file", fixedNames},
		{s.HasCertName, "kube_etcd_cert_file", fixedNames},
		{s.HasKeyName, "kube_etcd_key_file", fixedNames},
	} {
		if ignored.isSet {
			task.Warnf("%s is set, and has no effect on keelson.kube.etcd_certs: %s", ignored.variable, ignored.instead)
		}
	}
}
