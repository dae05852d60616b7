package kubeadmcerts

import (
	"fmt"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/job/kubecerts"
	"keelson/modules/surveying"
)

// settings are one host's variables.
type settings struct {
	BinDir     string   `arg:"kubeadm_certs_bin_dir" default:"/usr/local/bin" role:"{{ kubeadm_join_bin_dir | default(bin_dir | default('/usr/local/bin')) }}" doc:"The folder that holds kubeadm. By default C(kubeadm_join_bin_dir), else C(bin_dir), else the first of C(/usr/local/bin), C(/usr/bin) and C(/opt/bin) that does."`
	RenewDays  int      `arg:"kubeadm_certs_renew_days" default:"30" doc:"A certificate that ends within this many days is renewed."`
	Force      bool     `arg:"kubeadm_certs_force" doc:"Renew the certificates that are not due too. Set it for one run. Under an external CA the role still only reports."`
	Validity   string   `arg:"kubeadm_certs_validity" role:"{{ kube_cert_validity_period | default('') }}" doc:"How long a new certificate lasts, in hours, such as C(8760h). It needs kubeadm 1.31. By default C(kube_cert_validity_period), else what the ConfigMap C(kubeadm-config) says, else a year."`
	Names      []string `arg:"kubeadm_certs_apiserver_names" role:"{{ [supplementary_addresses_in_ssl_keys | default([]), kube_vip_address | default('')] | flatten | select | list }}" doc:"The names and addresses that an API server's certificate must cover, beside its host's addresses and the load balancer's. By default C(supplementary_addresses_in_ssl_keys) and C(kube_vip_address)."`
	ExternalCA bool     `arg:"kubeadm_certs_external_ca" role:"{{ kube_external_ca_mode | default(false) }}" doc:"Whether another CA issues the certificates, so that the role only reports. By default C(kube_external_ca_mode). A host that lacks the CA's key is treated so in any case."`
	Timeout    int      `arg:"kubeadm_certs_restart_timeout" default:"240" doc:"Seconds to wait for each restarted pod to be healthy, and before that for the other API servers to be ready."`
	surveying.Folders
	kubespraysSettings
}

func (s settings) limit() time.Duration { return time.Duration(s.Timeout) * time.Second }

func (s settings) validity() time.Duration {
	validity, _ := time.ParseDuration(s.Validity) // it has been checked, and is zero when empty
	return validity
}

func (s *settings) check() error {
	const longestTimeout = 24 * 60 * 60
	switch {
	case s.RenewDays < 0 || s.RenewDays > kubecerts.MostDays:
		return fmt.Errorf("kubeadm_certs_renew_days is %d: give a number from 0 to %d", s.RenewDays, kubecerts.MostDays)
	case s.Timeout < 1 || s.Timeout > longestTimeout:
		return fmt.Errorf("kubeadm_certs_restart_timeout is %d: give seconds, from 1 to %d", s.Timeout, longestTimeout)
	case s.Validity != "" && s.validity() < time.Hour:
		return fmt.Errorf("kubeadm_certs_validity is %q: give an hour or more, in hours, such as 8760h", s.Validity)
	}
	// A survey's answer is one string, and may have spaces or a name on each line.
	s.Names = strings.Fields(strings.Join(s.Names, " "))
	for _, name := range s.Names {
		if _, ok := pki.CanonicalName(name); !ok || pki.IsMistypedAddress(name) {
			return fmt.Errorf("%q, in kubeadm_certs_apiserver_names, cannot go into a certificate: "+
				"give an IP address, or a DNS name in ASCII", name)
		}
	}
	return nil
}
