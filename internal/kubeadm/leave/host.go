// Package leave takes hosts out of a kubeadm cluster.
//
// plan.go decides, and refuses, before anything changes. A remaining control-plane host then drains the Nodes
// (drain.go) and removes their stacked etcd members (cluster.go). Each host that answers stops its own part
// (retire.go). The Nodes go last, so that a run that was killed still finds them.
package leave

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"keelson/internal/kube"
	"keelson/internal/kubeadm/repoint"
)

const kubelet = "kubelet"

// Machine is everything outside this process. Tests fill it with fakes.
type Machine struct {
	repoint.Machine
	Signal func(pid int, signal syscall.Signal) error
}

// ThisMachine returns the real host.
func ThisMachine() Machine { return Machine{repoint.ThisMachine(), syscall.Kill} }

// Identity says which Node a host is, and of which cluster.
type Identity struct {
	Node string   `json:"node"` // empty when its kubelet has no certificate
	Pins []string `json:"pins"` // the hashes of the CAs in its kubeconfigs
}

// Host is what a host says of itself.
type Host struct {
	repoint.Host
	Identity
	KubeletRuns bool
}

// Inspect reads this host.
func (m Machine) Inspect(ctx context.Context) (host Host, err error) {
	if host.Host, err = m.Machine.Inspect(ctx); err != nil {
		return host, err
	}
	host.KubeletRuns, _ = m.Services.IsRunning(ctx, kubelet) // a host without the unit runs none
	host.Identity, err = m.identity()
	return host, err
}

// journalPath keeps the identity of a host whose kubelet.conf has been set aside.
func (m Machine) journalPath() string { return filepath.Join(m.Layout.KubernetesDir, ".keelson-leave") }

func (m Machine) identity() (id Identity, err error) {
	for _, path := range []string{m.Layout.KubeletConf(), m.Layout.BootstrapConf(), m.Layout.AdminConf()} {
		config, err := kube.ReadKubeconfig(path)
		if errors.Is(err, fs.ErrPermission) {
			return id, err
		} else if err != nil {
			continue
		}
		id.Pins = kube.Pins(config.CAs)
		if certificate, err := config.ClientCertificate(); err == nil && path == m.Layout.KubeletConf() {
			id.Node = strings.TrimPrefix(certificate.Subject.CommonName, "system:node:")
		}
		return id, nil
	}
	text, err := os.ReadFile(m.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return id, nil
	} else if err == nil && json.Unmarshal(text, &id) != nil {
		err = fmt.Errorf("%s is damaged: remove it, and run again", m.journalPath())
	}
	return id, err
}
