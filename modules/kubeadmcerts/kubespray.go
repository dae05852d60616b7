package kubeadmcerts

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/engine/operation"
	"keelson/internal/job/kubecerts"
)

// kubespraysSettings are those from which kubespray writes the ConfigMap, and the certificates, anew.
type kubespraysSettings struct {
	Supplementary  []string `arg:"supplementary_addresses_in_ssl_keys"`
	VIP            string   `arg:"kube_vip_address"`
	ValidityPeriod string   `arg:"kube_cert_validity_period"`
}

// isKubesprays looks for files that kubespray writes on every control-plane host, and kubeadm on none.
func isKubesprays(host kubecerts.ControlPlaneHost) bool {
	return slices.ContainsFunc([]string{"kubelet.env", "kubescheduler-config.yaml"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(host.Layout.KubernetesDir, name))
		return err == nil
	})
}

// warnOfKubespray names what kubespray's next run would undo. One host tells, since we may have joined the others.
func (p planner) warnOfKubespray(signers []string) {
	isTheirs := func(host string) bool { return p.findings[host].IsKubesprays }
	if !slices.ContainsFunc(p.job.Inventory.ControlPlane, isTheirs) {
		return
	}
	var names []string
	var validity string
	for _, host := range signers {
		own, addresses := p.settings[host], p.findings[host].Addresses
		known := slices.Concat(own.Supplementary, []string{own.VIP}, addresses.API, addresses.Balancer)
		names = append(names, operation.Without(canonical(own.Names), canonical(known))...)
		theirs, _ := time.ParseDuration(own.ValidityPeriod) // kubespray's default is a year
		if own.Validity != "" && own.validity() != cmp.Or(theirs, kubecerts.Year) {
			validity = own.Validity
		}
	}
	if len(names) > 0 {
		slices.Sort(names)
		p.job.Warnf("kubespray built this cluster, and its next run would drop these names: %s. "+
			"Add them to supplementary_addresses_in_ssl_keys", strings.Join(slices.Compact(names), ", "))
	}
	if validity != "" {
		p.job.Warnf("kubespray built this cluster, and its next renewal would not keep kubeadm_certs_validity. "+
			"Set kube_cert_validity_period to %s", validity)
	}
}

func canonical(names []string) (spelled []string) {
	for _, name := range names {
		name, _ = pki.CanonicalName(name) // one that is no name matches none
		spelled = append(spelled, name)
	}
	return spelled
}
