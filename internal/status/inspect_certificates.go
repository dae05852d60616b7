package status

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/etcdcerts"
	"keelson/internal/kube"
	"keelson/internal/kubeadm/certs"
	"keelson/internal/pki"
	"keelson/internal/staticpod"
)

// Keeper is who renews a certificate.
type Keeper string

// These appear in the JSON report, so they are fixed.
const (
	ByKubeadm      Keeper = "kubeadm_certs"
	ByEtcdCerts    Keeper = "etcd_certs"
	ByEtcdRotation Keeper = "etcd_rotate_ca"
	ByKubelet      Keeper = "kubelet"         // it asks the cluster for the next one
	AtKubeletStart Keeper = "kubelet_restart" // it signs one for itself when it finds none
	ByUser         Keeper = "user"
)

// Certificate is one certificate on a host.
type Certificate struct {
	File   string    `json:"file"`
	Name   string    `json:"common_name"`
	IsCA   bool      `json:"is_ca"`
	Begins time.Time `json:"begins"`
	Ends   time.Time `json:"ends"`
	Keeper Keeper    `json:"renewed_by"`
}

// NotInUse is a process that has not read the certificate on disk.
type NotInUse struct{ Unit, Reason string }

func (h *Host) add(file string, keeper Keeper, certificate *x509.Certificate) {
	found := Certificate{
		File: file, Name: certificate.Subject.CommonName, IsCA: certificate.IsCA,
		Begins: certificate.NotBefore, Ends: certificate.NotAfter, Keeper: keeper,
	}
	// A CA stands in every kubeconfig, and counts once. A file counts with its first keeper.
	if !slices.ContainsFunc(h.Certificates, func(known Certificate) bool {
		return known.Name == found.Name && known.Ends.Equal(found.Ends) && (found.IsCA || known.File == file)
	}) {
		h.Certificates = append(h.Certificates, found)
	}
}

// addFile adds every certificate in a file, and returns the first.
func (h *Host) addFile(path string, leafKeeper, caKeeper Keeper) *x509.Certificate {
	first, err := certs.ReadCertificate(path)
	if h.note(err); err != nil {
		return nil
	}
	text, _ := os.ReadFile(path) // it was read just now
	for _, certificate := range kube.ParseCertificates(text) {
		switch {
		case !certificate.IsCA:
			h.add(path, leafKeeper, certificate)
		case caKeeper != "":
			h.add(path, caKeeper, certificate)
		}
	}
	return first
}

// addKubeconfig returns the client certificate, if the user has one.
func (h *Host) addKubeconfig(path string, keeper Keeper) *x509.Certificate {
	config, err := kube.ReadKubeconfig(path)
	if h.note(err); err != nil {
		return nil
	}
	for _, ca := range config.CAs {
		h.add(path, ByUser, ca)
	}
	client, err := config.ClientCertificate()
	if err == nil {
		h.add(path, keeper, client)
	} else if !errors.Is(err, kube.ErrNoCertificate) {
		h.note(fmt.Errorf("cannot use %s: %s", path, err.Error())) // a file that it names has to be there
	}
	return client
}

func (m Machine) readCertificates(ctx context.Context, order Order, host *Host) {
	if host.ControlPlane != nil {
		m.readControlPlanesCertificates(host)
	}
	if host.ControlPlane == nil || !host.ControlPlane.StackedEtcd {
		m.readEtcdsCertificates(ctx, order, host)
	}
	if order.IsNode {
		m.readKubeletsCertificates(ctx, host)
	}
}

func (m Machine) readControlPlanesCertificates(host *Host) {
	state := host.ControlPlane
	for _, ca := range []string{"ca.crt", "front-proxy-ca.crt", "etcd/ca.crt"} {
		host.addFile(filepath.Join(state.Dir, ca), ByUser, ByUser)
	}
	for _, leaf := range state.All() {
		keeper := ByKubeadm
		if leaf.External {
			keeper = ByUser
		}
		if leaf.Pair == "" {
			host.addKubeconfig(leaf.File, keeper)
		} else {
			host.addFile(leaf.File, keeper, ByUser)
		}
	}
	// The manifest may name files of the user's own.
	if server, err := staticpod.Open(m.Layout.Manifest(certs.APIServer)); err == nil {
		for _, flag := range []string{"tls-cert-file", "kubelet-client-certificate", "proxy-client-cert-file"} {
			host.addFile(server.Flag(flag), ByUser, ByUser)
		}
	}
}

// readEtcdsCertificates reads only the host's own files. A member keeps copies of the others', which nothing serves.
func (m Machine) readEtcdsCertificates(ctx context.Context, order Order, host *Host) {
	leafKeeper, caKeeper := ByEtcdCerts, ByEtcdRotation
	if !order.EtcdIsOurs {
		leafKeeper, caKeeper = ByUser, ByUser
	}
	member, others := etcdcerts.OwnFiles(order.Host)
	member = filepath.Join(order.EtcdCertDir, member)
	for _, name := range others {
		host.addFile(filepath.Join(order.EtcdCertDir, name), leafKeeper, caKeeper)
	}
	if server, err := staticpod.Open(m.Layout.Manifest(certs.APIServer)); err == nil {
		for _, path := range []string{server.Flag("etcd-cafile"), server.Flag("etcd-certfile")} {
			if filepath.Dir(path) == filepath.Clean(order.EtcdCertDir) {
				host.addFile(path, leafKeeper, caKeeper)
			} else {
				host.addFile(path, ByUser, ByUser)
			}
		}
	}
	if !order.IsMember || host.addFile(member, leafKeeper, caKeeper) == nil || host.LacksMain {
		return
	}
	urls := map[string]string{mainEtcd: host.Addresses.EtcdURL}
	if order.HasEvents {
		urls[eventsEtcd] = host.Addresses.EventsURL
	}
	for unit, url := range urls {
		if other, is := errors.AsType[*certs.OtherCertificateError](certs.CheckServed(ctx, unit, url, member)); is {
			host.NotInUse = append(host.NotInUse, NotInUse{unit, other.Error()})
			host.add(url, leafKeeper, other.Served)
		}
	}
}

func (m Machine) readKubeletsCertificates(ctx context.Context, host *Host) {
	if client := host.addKubeconfig(m.Layout.KubeletConf(), ByKubelet); client != nil {
		host.NodeName = strings.TrimPrefix(client.Subject.CommonName, "system:node:")
	}
	// Under serverTLSBootstrap the first is in use, and the second is left from earlier.
	file, keeper := filepath.Join(m.Layout.KubeletDir, "pki/kubelet-server-current.pem"), ByKubelet
	if _, err := os.Stat(file); err != nil {
		file, keeper = filepath.Join(m.Layout.KubeletDir, "pki/kubelet.crt"), AtKubeletStart
	}
	onDisk := host.addFile(file, keeper, "")
	if !host.Kubelet.IsRunning {
		return
	}
	address := "127.0.0.1"
	if net.ParseIP(host.Addresses.Main) != nil && !host.LacksMain {
		address = host.Addresses.Main // kubespray's kubelet listens nowhere else
	}
	address = net.JoinHostPort(address, m.KubeletPort)
	switch served, err := pki.Served(ctx, address); {
	case err != nil || served.Equal(onDisk):
	case onDisk != nil && !onDisk.NotBefore.Before(served.NotBefore):
		other := &certs.OtherCertificateError{Process: "kubelet", File: file, Served: served, OnDisk: onDisk}
		host.NotInUse = append(host.NotInUse, NotInUse{"kubelet", other.Error()})
	default: // its tlsCertFile
		host.add("https://"+address, ByUser, served)
	}
}
