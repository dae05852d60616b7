package kubeadm

import (
	"os"

	"keelson/internal/base/clock"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm/stacked"
	"keelson/internal/system/service"
)

// Machine is everything outside this process that a job on a node acts through. Tests fill it with fakes.
type Machine struct {
	Hostname string
	Layout   Layout
	Kubeadm  Program
	Services service.Manager
	Dial     kube.Dialer
	Etcd     stacked.Network
	Clock    clock.Clock

	RootKubeconfig string // where kubespray copies admin.conf
}

// ThisMachine returns the real host, with the given kubeadm.
func ThisMachine(command Command) Machine {
	hostname, _ := os.Hostname() // an empty name is refused where it is needed
	return Machine{
		Hostname: hostname,
		Layout:   StandardLayout(),
		Kubeadm:  command,
		Services: service.Systemd{},
		Dial:     kube.Dial,
		Etcd:     stacked.RealNetwork{},
		Clock:    clock.System{},

		RootKubeconfig: "/root/.kube/config",
	}
}
