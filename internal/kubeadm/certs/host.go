package certs

import "keelson/internal/kubeadm"

// Host is a control-plane host. Tests fill it with folders of their own.
type Host struct {
	kubeadm.Machine
	Proc      string
	AdminCopy string // where kubespray leaves a copy of admin.conf
}

// ThisHost returns the real host.
func ThisHost() Host {
	return Host{Machine: kubeadm.ThisMachine(kubeadm.Command{}), Proc: "/proc", AdminCopy: "/root/.kube/config"}
}
