package kubecerts

import (
	"time"

	"keelson/internal/engine/survey"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/pointers"
)

// ControlPlaneHost is a control-plane host. Tests fill it with folders of their own.
type ControlPlaneHost struct {
	survey.Machine
	Issuer kubeadm.Issuer
}

// ThisHost returns the real host, with the kubeadm in a folder.
func ThisHost(binDir string) ControlPlaneHost {
	command := kubeadm.Command{BinDir: binDir, Timeout: 2 * time.Minute}
	return ControlPlaneHost{Machine: survey.On(kubeadm.ThisMachine(command)), Issuer: command}
}

// AdminCopy is where kubespray leaves a copy of admin.conf.
func (h ControlPlaneHost) AdminCopy() string { return pointers.AdminCopy(h.Home) }
