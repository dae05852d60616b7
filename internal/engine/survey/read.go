package survey

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/program"
	"keelson/internal/system/service"
	"keelson/internal/system/staticpod"
)

// Machine is the host that is read. Tests fill it with folders and servers of their own.
type Machine struct {
	kubeadm.Machine
	Home, Proc string // root's home, and the proc file system
}

// ThisMachine returns the real host.
func ThisMachine() Machine { return On(kubeadm.ThisMachine(kubeadm.Command{})) }

// On completes a machine with the real host's other parts.
func On(machine kubeadm.Machine) Machine {
	return Machine{Machine: machine, Home: "/root", Proc: "/proc"}
}

// Read never fails: what cannot be read is a part of the entry.
func (m Machine) Read(ctx context.Context, name string, sections Sections) Host {
	host := Host{Name: name, MachineID: m.ID(sections.Members...)}
	if sections.Identity {
		var err error
		host.Node.Identity, err = m.Identity()
		host.Note(err)
	}
	if sections.Kubelet {
		host.Node.Kubelet = m.readKubelet(ctx)
	}
	if sections.ControlPlane {
		m.readControlPlane(ctx, &host)
	}
	if sections.Kubeconfigs {
		host.Kubeconfigs = pointers.ReadKubeconfigs(m.Layout, m.Home)
	}
	for _, unit := range sections.Members {
		if host.Members == nil {
			host.Members = map[string]etcdhost.Observation{}
		}
		member := unit.Here()
		member.Services = m.Services
		found, err := member.Observe(ctx)
		if host.Note(err); err == nil && sections.AsksMembers {
			found.Ask(ctx)
		}
		host.Members[unit.Name] = found
	}
	return host
}

// ID tells this machine from any other. Containers share a boot, and clones a name. Several members may share a
// machine on purpose, each with an environment file of its own.
func (m Machine) ID(units ...etcdhost.Unit) string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return ""
	}
	network, _ := os.Readlink("/proc/self/ns/net") // a kernel may have no namespaces
	parts := []string{string(boot), network, m.Hostname, m.Layout.KubernetesDir}
	for _, unit := range units {
		if !unit.UsesSystemd() && unit.EnvFile != "" {
			parts = append(parts, unit.EnvFile)
		}
	}
	return pki.Digest([]byte(strings.Join(parts, "\x00")))[:16]
}

// Node says which Node a host is, and of which cluster.
type Node struct {
	Identity
	Kubelet Kubelet
}

// Identity is what a host's kubeconfigs say of it.
type Identity struct {
	Name string   `json:"node"` // empty when its kubelet has no certificate
	Pins []string `json:"pins"` // the hashes of the CAs
}

// Kubelet is kubelet's unit.
type Kubelet struct {
	IsRunning, IsEnabled bool
	Problem              string // why it cannot run
	NodeIP               string // its flag of that name
	Unread               string // why its flags are not known
}

func (m Machine) readKubelet(ctx context.Context) (kubelet Kubelet) {
	unit, err := m.Services.Describe(ctx, "kubelet")
	if errors.Is(err, service.ErrNoUnit) {
		err = errors.New("cannot find the unit kubelet: install it")
	}
	if err != nil {
		kubelet.Problem = err.Error()
		kubelet.IsRunning, _ = m.Services.IsRunning(ctx, "kubelet") // a masked unit may still run
		return kubelet
	}
	kubelet.IsRunning, kubelet.IsEnabled = unit.IsRunning, unit.IsEnabled
	if command, err := program.OfUnit("kubelet", unit); err != nil {
		kubelet.Unread = err.Error()
	} else {
		kubelet.NodeIP, _, _ = strings.Cut(command.Flags.Get("node-ip"), ",")
	}
	return kubelet
}

// Identity is empty on a host that has none of kubeadm's kubeconfigs.
func (m Machine) Identity() (id Identity, err error) {
	for _, path := range []string{m.Layout.KubeletConf(), m.Layout.BootstrapConf(), m.Layout.AdminConf()} {
		config, err := kube.ReadKubeconfig(path)
		if errors.Is(err, fs.ErrPermission) {
			return id, err
		} else if err != nil {
			continue
		}
		id.Pins = kube.Pins(config.CAs)
		if certificate, err := config.ClientCertificate(); err == nil && path == m.Layout.KubeletConf() {
			id.Name = strings.TrimPrefix(certificate.Subject.CommonName, "system:node:")
		}
		break
	}
	return id, nil
}

// ControlPlane is a host's static pods.
type ControlPlane struct {
	APIServer   *pointers.APIServer `json:",omitempty"` // nil on a host that has no manifest for one
	IsReady     bool                `json:",omitempty"` // its API server is
	NotReady    string              `json:",omitempty"` // why it is not
	CannotAdmin string              `json:",omitempty"` // why its admin.conf is of no use
	HasEtcdPod  bool                `json:",omitempty"`
	Strays      map[string]Stray    `json:",omitempty"` // by pod
}

// Stray is a pod that more than one file holds.
type Stray struct {
	Problem string
	Files   []string // all but its manifest
}

func (m Machine) readControlPlane(ctx context.Context, host *Host) {
	pods, err := staticpod.All(m.Layout.ManifestDir())
	host.Note(err)
	for _, pod := range pods {
		if err := pod.CheckSole(); err != nil {
			if host.Strays == nil {
				host.Strays = map[string]Stray{}
			}
			host.Strays[pod.Name] = Stray{err.Error(), pod.Strays}
		}
	}
	etcdFiles, _ := staticpod.Files(m.Layout.ManifestDir(), "etcd") // the folder was read just now
	host.HasEtcdPod = len(etcdFiles) > 0

	server, err := staticpod.Open(m.Layout.Manifest("kube-apiserver"))
	if err == nil {
		host.APIServer, err = pointers.Of(server)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return
	} else if host.Note(err); err != nil {
		return
	}
	if err := server.CheckReady(ctx, server.ReadyURL); err != nil {
		host.NotReady = err.Error()
	}
	host.IsReady = host.NotReady == ""
	if _, err := m.AdminCredentials(); err != nil {
		host.CannotAdmin = err.Error()
	}
}

// AdminCredentials returns those of admin.conf.
func (m Machine) AdminCredentials() (kube.Credentials, error) {
	config, err := kube.ReadKubeconfig(m.Layout.AdminConf())
	if err != nil {
		return kube.Credentials{}, err
	}
	pair, err := config.Certificate()
	if err != nil {
		return kube.Credentials{}, fmt.Errorf("cannot use %s: %w", m.Layout.AdminConf(), err)
	}
	if end := pair.Leaf.NotAfter; m.Clock.Now().After(end) {
		return kube.Credentials{}, fmt.Errorf("%s expired on %s: run keelson.kube.kubeadm_certs",
			m.Layout.AdminConf(), end.Format(time.DateOnly))
	}
	return kube.Credentials{CAs: config.CAs, Certificate: pair}, nil
}
