package status

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"keelson/internal/ansible"
	"keelson/internal/endpoints"
	"keelson/internal/kube"
	"keelson/internal/kubeadm/certs"
	"keelson/internal/lazy"
	"keelson/internal/staticpod"
)

// Machine is the host that is inspected. Tests fill it with folders and servers of their own.
type Machine struct {
	certs.Host
	EtcdEnv     string // the settings of kubespray's etcd
	KubeletPort string
}

// Order says what a host is to the inventory.
type Order struct {
	Host           string
	IsNode         bool
	IsControlPlane bool
	IsMember       bool // of the group etcd

	EtcdCertDir    string
	EtcdIsOurs     bool // keelson.kube.etcd_certs makes etcd's certificates
	HasEvents      bool
	HTTPPort       int
	EventsHTTPPort int
}

// Addresses are a host's, as the inventory has them. Where only the host could tell, and did not, they are empty.
type Addresses struct {
	endpoints.Names
	All       []string
	EtcdURL   string
	EventsURL string
}

// AddressesOf applies the endpoint rules to one host. With an error it returns the addresses that are known.
func AddressesOf(name string, host endpoints.Host) (addresses Addresses, err error) {
	rules := endpoints.Cluster{Rules: endpoints.Current, Hosts: map[string]endpoints.Host{name: host}}
	// These three fail alike.
	addresses.All, _ = rules.EtcdNames(name)
	addresses.EtcdURL, addresses.EventsURL, _ = rules.EtcdClientURLs(name)
	addresses.Names, err = rules.NamesOf(name)
	addresses.All = append(addresses.All, addresses.API...)
	return addresses, err
}

// Host is all that one host said. It holds no secret.
type Host struct {
	Addresses Addresses
	Loss      string // why it could not be reached; nothing below is set then

	Unreadable []string
	SetUpFor   map[string]string // the address that each of its programs was given
	LacksMain  bool              // no interface has its main address

	NodeName string // in its kubelet's certificate
	Kubelet  *Kubelet

	Certificates []Certificate
	NotInUse     []NotInUse
	ControlPlane *certs.State
	Pointers     Pointers
	API          *API
	Etcd         []Etcd
}

// Kubelet is the state of kubelet's unit.
type Kubelet struct {
	IsRunning, IsEnabled bool
	Problem              string
}

// Inspect never fails: what cannot be read is a part of the answer.
func (m Machine) Inspect(ctx context.Context, order Order, inputs endpoints.Host) *Host {
	addresses, err := AddressesOf(order.Host, inputs)
	host := &Host{Addresses: addresses, SetUpFor: map[string]string{}}
	host.note(err)
	order.EtcdCertDir = ansible.ExpandPath(order.EtcdCertDir)
	// Each of these can wait for a server that is dead, so they wait together.
	var asking sync.WaitGroup
	asking.Go(func() { host.Etcd = m.askEtcd(ctx, order, addresses) })
	if order.IsControlPlane {
		asking.Go(func() { host.API = m.askAPIServer(ctx) })
		if host.ControlPlane, err = m.Read(ctx); !errors.Is(err, certs.ErrNoControlPlane) {
			host.note(err)
		}
	}
	if order.IsNode {
		host.Kubelet = m.askForKubelet(ctx)
		m.readPointers(ctx, host)
	}
	m.readAddresses(order, host)
	m.readCertificates(ctx, order, host)
	asking.Wait()
	return host
}

// note records a failure to read. A file that is not there is for the other checks to judge.
func (h *Host) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !slices.Contains(h.Unreadable, ansible.Explain(err)) {
		h.Unreadable = append(h.Unreadable, ansible.Explain(err))
	}
}

func (m Machine) askForKubelet(ctx context.Context) *Kubelet {
	var kubelet Kubelet
	var err error
	if kubelet.IsEnabled, err = m.Services.IsEnabled(ctx, "kubelet"); err == nil {
		kubelet.IsRunning, err = m.Services.IsRunning(ctx, "kubelet")
	}
	if err != nil {
		kubelet.Problem = err.Error()
	}
	return &kubelet
}

var (
	nodeIPFlag     = lazy.Regexp(`(?m)^[^#\n]*--node-ip[= ]([^\s"',]+)`)
	peerURLSetting = lazy.Regexp(`(?m)^ETCD_INITIAL_ADVERTISE_PEER_URLS=["']?([^\s"',]+)`)
)

func (m Machine) readAddresses(order Order, host *Host) {
	set := func(program, address string) {
		// A name, or "::" for "any of this family", stays right when the address changes.
		if ip := net.ParseIP(address); ip != nil && !ip.IsUnspecified() {
			host.SetUpFor[program] = ip.String()
		}
	}
	if host.ControlPlane != nil {
		set(certs.APIServer, host.ControlPlane.Advertised)
	}
	if pod, err := staticpod.OpenPod(certs.Etcd, m.Layout.Manifest(certs.Etcd)); err == nil {
		first, _, _ := strings.Cut(pod.Flag("initial-advertise-peer-urls"), ",")
		set("etcd", kube.Host(first))
	} else if order.IsMember {
		set("etcd", kube.Host(firstMatch(peerURLSetting(), m.EtcdEnv)))
	}
	if order.IsNode {
		kubespraysFlags := filepath.Join(m.Layout.KubernetesDir, "kubelet.env")
		set("kubelet", firstMatch(nodeIPFlag(), kubespraysFlags, m.Layout.KubeletFlags()))
	}
	if main := host.Addresses.Main; net.ParseIP(main) != nil {
		host.LacksMain = !kube.IsLocal("https://" + net.JoinHostPort(main, "1"))
	}
}

func firstMatch(pattern *regexp.Regexp, paths ...string) string {
	for _, path := range paths {
		text, _ := os.ReadFile(path) // a program may get its settings in another way
		if found := pattern.FindSubmatch(text); found != nil {
			return string(found[1])
		}
	}
	return ""
}
