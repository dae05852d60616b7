// Package kubecerts reads and renews the certificates that kubeadm gives a control-plane host.
//
// [ControlPlaneHost.ReadState] finds what is there, [NewPlan] decides, [ControlPlaneHost.Renew] has kubeadm write the
// files, and [ControlPlaneHost.Restart] replaces a process that is older than its files. Each step works from the disk
// alone, so a run that was killed needs no journal: the next one finds what is left to do.
package kubecerts

import "path/filepath"

// The static pods that read a certificate.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// MostDays is the longest time ahead for which a certificate's end can be looked for. A duration holds 292 years.
const MostDays = 100_000

// Pods returns them in the order of their restarts: each needs those before it.
func Pods() []string { return []string{Etcd, APIServer, ControllerManager, Scheduler} }

// Kind is one of the certificates that kubeadm renews.
type Kind struct {
	Name string // as "kubeadm certs renew" takes it
	Pair string // its two files in the certificate folder, less their endings; empty for a kubeconfig
	CA   string // the pair that signs it
	Pod  string // the one that reads it, if any does
	Flag string // of that pod, which names it
}

// The kinds that have rules of their own.
const (
	servingName = "apiserver"
	adminName   = "admin.conf"
)

func kinds() []Kind {
	return []Kind{
		{"etcd-server", "etcd/server", "etcd/ca", Etcd, "cert-file"},
		{"etcd-peer", "etcd/peer", "etcd/ca", Etcd, "peer-cert-file"},
		{"etcd-healthcheck-client", "etcd/healthcheck-client", "etcd/ca", "", ""},
		{"apiserver-etcd-client", "apiserver-etcd-client", "etcd/ca", APIServer, "etcd-certfile"},
		{servingName, "apiserver", "ca", APIServer, "tls-cert-file"},
		{"apiserver-kubelet-client", "apiserver-kubelet-client", "ca", APIServer, "kubelet-client-certificate"},
		{"front-proxy-client", "front-proxy-client", "front-proxy-ca", APIServer, "proxy-client-cert-file"},
		{"controller-manager.conf", "", "ca", ControllerManager, "kubeconfig"},
		{"scheduler.conf", "", "ca", Scheduler, "kubeconfig"},
		{adminName, "", "ca", "", ""},
		{"super-admin.conf", "", "ca", "", ""},
	}
}

func certFile(dir, pair string) string { return filepath.Join(dir, pair+".crt") }
func keyFile(dir, pair string) string  { return filepath.Join(dir, pair+".key") }
