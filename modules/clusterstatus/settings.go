package clusterstatus

import (
	"fmt"
	"path/filepath"

	"keelson/internal/base/ansible"
	"keelson/internal/job/kubecerts"
)

// wishes are read from the play's first host.
type wishes struct {
	WarnDays         int    `arg:"cluster_status_warn_days" default:"30" doc:"A certificate that ends within this many days is a finding."`
	WarnQuotaPercent int    `arg:"cluster_status_warn_quota_percent" default:"80" doc:"An etcd database that fills this share of its quota is a finding."`
	File             string `arg:"cluster_status_json_file" doc:"The absolute path of a file on the controller that gets the whole report, with every certificate's dates. When empty, none is written."`
}

type hostSettings struct {
	EtcdCertDir    string `arg:"cluster_status_etcd_cert_dir" default:"/etc/ssl/etcd/ssl" role:"{{ etcd_certs_dir | default(etcd_cert_dir | default(etcd_config_dir | default('/etc/ssl/etcd') ~ '/ssl')) }}" doc:"The directory of an external etcd's certificates. By default C(etcd_certs_dir), else C(etcd_cert_dir), else C(/etc/ssl/etcd/ssl)."`
	HasEvents      bool   `arg:"cluster_status_etcd_events" role:"{{ etcd_certs_events_cluster | default(etcd_events_cluster_enabled | default(false)) }}" doc:"Whether the members also run etcd-events. By default C(etcd_certs_events_cluster), else C(etcd_events_cluster_enabled)."`
	HTTPPort       int    `arg:"cluster_status_etcd_http_port" role:"{{ etcd_certs_http_port | default(0) }}" doc:"The port of an external etcd's C(--listen-client-http-urls), where its quota is read. By default C(etcd_certs_http_port)."`
	EventsHTTPPort int    `arg:"cluster_status_etcd_events_http_port" role:"{{ etcd_certs_events_http_port | default(0) }}" doc:"The port of C(--listen-client-http-urls) for etcd-events, if it has that flag. By default C(etcd_certs_events_http_port)."`
	CertManagement string `arg:"cert_management"`

	NodeName         string  `arg:"kubeadm_join_node_name"`
	OverrideHostname *string `arg:"kube_override_hostname"`
}

type serversSettings struct {
	Names []string `arg:"cluster_status_apiserver_names" role:"{{ kubeadm_certs_apiserver_names | default([supplementary_addresses_in_ssl_keys | default([]), kube_vip_address | default('')] | flatten | select | list) }}" doc:"The names and addresses that an API server's certificate must cover, beside its host's addresses and the load balancer's. By default C(kubeadm_certs_apiserver_names), else C(supplementary_addresses_in_ssl_keys) and C(kube_vip_address)."`
}

func (w wishes) check() error {
	switch percent := w.WarnQuotaPercent; {
	case w.WarnDays < 0 || w.WarnDays > kubecerts.MostDays:
		return fmt.Errorf("cluster_status_warn_days is %d: give a number from 0 to %d", w.WarnDays, kubecerts.MostDays)
	case percent < 1 || percent > 100:
		return fmt.Errorf("cluster_status_warn_quota_percent is %d: give a number from 1 to 100", percent)
	case w.File != "" && !filepath.IsAbs(ansible.ExpandPath(w.File)):
		// Ansible would put it beside the playbook, which is in the installed collection.
		return fmt.Errorf("cluster_status_json_file is %q: give an absolute path, such as $PWD/status.json in a shell",
			w.File)
	}
	return nil
}
