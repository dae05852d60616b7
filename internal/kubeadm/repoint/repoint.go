// Package repoint makes a cluster's pointers follow the inventory. The package pointers reads them.
//
// There are two kinds. Lists of etcd's members (members.go) are in each API server's manifest (apiserver.go) and in
// the ConfigMap kubeadm-config. The address of an API server is in the ConfigMaps (stored.go) and in each host's
// kubeconfigs (kubeconfigs.go), and is replaced only when its host is known to have left (departed.go).
package repoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"time"

	"keelson/internal/etcd"
	"keelson/internal/kube"
	"keelson/internal/kubeadm"
	"keelson/internal/kubeadm/pointers"
	"keelson/internal/pki"
	"keelson/internal/staticpod"
)

const apiServerPod = "kube-apiserver"

// Machine is everything outside this process. Tests fill it with fakes.
type Machine struct {
	kubeadm.Machine
	Home, Proc      string // root's home, and the proc file system
	LookupHost      func(ctx context.Context, name string) ([]string, error)
	HoldsKubernetes func(etcd.Client, context.Context) (bool, error)
}

// ThisMachine returns the real host.
func ThisMachine() Machine { return On(kubeadm.ThisMachine(kubeadm.Command{})) }

// On completes a machine with the real host's other parts.
func On(machine kubeadm.Machine) Machine {
	return Machine{
		Machine: machine, Home: "/root", Proc: "/proc",
		LookupHost: net.DefaultResolver.LookupHost, HoldsKubernetes: etcd.Client.HoldsKubernetes,
	}
}

// Change is one setting that gets another value.
type Change struct{ Where, From, To string }

func (c Change) String() string { return fmt.Sprintf("%s: %s, in place of %s", c.Where, c.To, c.From) }

// Host is where one host points.
type Host struct {
	APIServer   *pointers.APIServer // nil on a host that has no manifest for one
	IsReady     bool                // its API server is
	IsHalfway   bool                // a run was killed while it restarted that server
	HasEtcdPod  bool
	CannotAdmin string // why its admin.conf is of no use

	Kubeconfigs []Kubeconfig
	ToRestart   []string // the programs whose kubeconfig a killed run has changed
}

// Kubeconfig is a kubeconfig, with the hashes of the CAs that say whose it is.
type Kubeconfig struct {
	pointers.Kubeconfig
	Pins []string
}

// Inspect reads this host.
func (m Machine) Inspect(ctx context.Context) (Host, error) {
	var host Host
	for _, file := range pointers.ReadKubeconfigs(m.Layout, m.Home) {
		host.Kubeconfigs = append(host.Kubeconfigs, Kubeconfig{file, kube.Pins(file.CAs)})
	}
	notes, err := m.readJournal()
	if err != nil {
		return host, err
	}
	host.IsHalfway, host.ToRestart = notes.OldLists != nil, notes.ToRestart
	manifest := m.Layout.Manifest(apiServerPod)
	if host.APIServer, err = pointers.ReadAPIServer(manifest); errors.Is(err, fs.ErrNotExist) {
		return host, nil
	} else if err != nil {
		return host, err
	}
	pod, err := staticpod.Open(manifest)
	if err != nil {
		return host, err
	}
	host.IsReady = pod.CheckReady(ctx, pod.ReadyURL) == nil
	_, err = os.Stat(m.Layout.Manifest("etcd"))
	host.HasEtcdPod = err == nil
	if _, err := m.AdminCredentials(); err != nil {
		host.CannotAdmin = err.Error()
	}
	return host, nil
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

// Names are addresses and DNS names, in any spelling.
type Names []string

// Has reports whether one of them is this one.
func (n Names) Has(name string) bool {
	return name != "" && slices.ContainsFunc(n, func(own string) bool { return spelled(own) == spelled(name) })
}

// HasAny reports whether the two have a name in common.
func (n Names) HasAny(others Names) bool { return slices.ContainsFunc(others, n.Has) }

// HostsOf returns the names in some URLs.
func HostsOf(urls ...string) (names Names) {
	for _, url := range urls {
		names = append(names, kube.Host(url))
	}
	return names
}

func spelled(name string) string {
	if canonical, isName := pki.CanonicalName(name); isName {
		return canonical
	}
	return name
}

func isLoopback(url string) bool {
	return kube.Host(url) == "localhost" || net.ParseIP(kube.Host(url)).IsLoopback()
}
