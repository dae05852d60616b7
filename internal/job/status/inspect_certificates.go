package status

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/handshake"
	"keelson/internal/engine/match"
	"keelson/internal/job/etcdcerts"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kube"
	"keelson/internal/system/staticpod"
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

// Misnamed is a certificate that lacks an address at which etcd serves with it.
type Misnamed struct {
	File    string
	Lacking []string
	Keeper  Keeper
}

func (h *Inspection) add(file string, keeper Keeper, certificate *x509.Certificate) {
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
func (h *Inspection) addFile(path string, leafKeeper, caKeeper Keeper) *x509.Certificate {
	first, err := kubecerts.ReadCertificate(path)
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
func (h *Inspection) addKubeconfig(path string, keeper Keeper) *x509.Certificate {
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
	} else if isKubelets := keeper == ByKubelet; !errors.Is(err, kube.ErrNoCertificate) &&
		(!isKubelets || errors.Is(err, fs.ErrPermission)) { // a kubelet with none is a finding of its Node
		h.note(fmt.Errorf("cannot use %s: %s", path, err.Error())) // a file that it names has to be there
	}
	return client
}

func (m Machine) readCertificates(ctx context.Context, order Order, host *Inspection) {
	if host.Kubeadm != nil {
		m.readControlPlanesCertificates(host)
	}
	if host.Kubeadm == nil || !host.Kubeadm.StackedEtcd {
		m.readEtcdsCertificates(ctx, order, host)
	}
	if order.IsNode {
		m.readKubeletsCertificates(ctx, host)
	}
}

func (m Machine) readControlPlanesCertificates(host *Inspection) {
	state := host.Kubeadm
	for _, ca := range []string{"ca.crt", "front-proxy-ca.crt", "etcd/ca.crt"} {
		host.addFile(filepath.Join(state.Dir, ca), ByUser, ByUser)
	}
	for _, leaf := range state.All() {
		keeper := ByKubeadm
		if leaf.External {
			keeper = ByUser
		}
		switch {
		case leaf.Damage != "":
			host.Note(errors.New(leaf.Damage))
		case leaf.Name == "": // root's kubeconfig may be for other clusters too
			host.Certificates = append(host.Certificates,
				Certificate{File: leaf.File, Name: leaf.CommonName, Begins: leaf.Begins, Ends: leaf.Ends, Keeper: keeper})
		case leaf.Pair == "":
			host.addKubeconfig(leaf.File, keeper)
		default:
			host.addFile(leaf.File, keeper, ByUser)
		}
		if lacking := leaf.Lacks(); len(lacking) > 0 {
			host.Misnamed = append(host.Misnamed, Misnamed{leaf.File, lacking, keeper})
		}
	}
	// The manifest may name files of the user's own.
	if server, err := staticpod.Open(m.Layout.Manifest(kubecerts.APIServer)); err == nil {
		for _, flag := range []string{"client-ca-file", "requestheader-client-ca-file", "kubelet-certificate-authority"} {
			host.addFile(server.File(flag), ByUser, ByUser)
		}
		for _, pair := range server.Flags.Named("tls-sni-cert-key") {
			certificate, _, _ := strings.Cut(pair.Value, ",")
			certificate, _ = server.OnHost(certificate)
			host.addFile(certificate, ByUser, ByUser)
		}
	}
}

// readEtcdsCertificates reads only the host's own files. A member keeps copies of the others', which nothing serves.
func (m Machine) readEtcdsCertificates(ctx context.Context, order Order, host *Inspection) {
	leafKeeper, caKeeper := ByEtcdCerts, ByEtcdRotation
	if !order.EtcdIsOurs {
		leafKeeper, caKeeper = ByUser, ByUser
	}
	member, others := etcdcerts.OwnFiles(host.Name)
	member = filepath.Join(order.EtcdCertDir, member)
	for _, name := range others {
		host.addFile(filepath.Join(order.EtcdCertDir, name), leafKeeper, caKeeper)
	}
	// Whatever else the programs name is the user's own.
	add := func(path string) (*x509.Certificate, Keeper) {
		if filepath.Dir(path) == filepath.Clean(order.EtcdCertDir) {
			return host.addFile(path, leafKeeper, caKeeper), leafKeeper
		}
		return host.addFile(path, ByUser, ByUser), ByUser
	}
	if server := host.APIServer; server != nil {
		add(server.EtcdFiles.CA)
		add(server.EtcdFiles.Certificate)
	}
	if !order.IsMember {
		return
	}
	host.IsRotating = order.EtcdIsOurs && trustsNextCA(order.EtcdCertDir)
	for _, unit := range slices.Sorted(maps.Keys(host.Members)) {
		settings := host.Members[unit].Settings
		add(settings[etcdhost.CAFile])
		add(settings[etcdhost.ClientCertFile])
		for _, pair := range [][2]string{
			{etcdhost.CertFile, etcdhost.ClientURLs}, {etcdhost.PeerCertFile, etcdhost.PeerURLs},
		} {
			certificate, keeper := add(settings[pair[0]])
			host.checkNames(settings[pair[0]], certificate, keeper, settings.URLs(pair[1]))
		}
		served, link := cmp.Or(settings[etcdhost.CertFile], member), host.Addresses.ClientURLs[unit]
		onDisk, keeper := add(served)
		if onDisk == nil || host.LacksMain || host.Members[unit].InPod { // etcd in a pod is not ours to restart
			continue
		}
		err := kubecerts.CheckServed(ctx, unit, link, served)
		if other, is := errors.AsType[*kubecerts.OtherCertificateError](err); is {
			host.NotInUse = append(host.NotInUse, NotInUse{unit, other.Error()})
			host.add(link, keeper, other.Served)
		}
	}
}

func trustsNextCA(dir string) bool {
	next, err := kubecerts.ReadCertificate(filepath.Join(dir, etcdcerts.NextCAFile()))
	trusted, _ := os.ReadFile(filepath.Join(dir, etcdcerts.CAFile())) // a failure is noted with its certificates
	return err == nil && slices.ContainsFunc(kube.ParseCertificates(trusted), next.Equal)
}

func (h *Inspection) checkNames(file string, certificate *x509.Certificate, keeper Keeper, links []string) {
	if certificate == nil || slices.ContainsFunc(h.Misnamed, func(known Misnamed) bool { return known.File == file }) {
		return
	}
	lacking := slices.DeleteFunc(match.HostsOf(links...), func(name string) bool {
		return !etcdhost.IsParticular(name) || certificate.VerifyHostname(name) == nil
	})
	if len(lacking) > 0 {
		h.Misnamed = append(h.Misnamed, Misnamed{file, lacking, keeper})
	}
}

func (m Machine) readKubeletsCertificates(ctx context.Context, host *Inspection) {
	m.readKubeletsClientCertificate(host)
	// Under serverTLSBootstrap the first is in use, and the second is left from earlier.
	file, keeper := filepath.Join(m.Layout.KubeletDir, "pki/kubelet-server-current.pem"), ByKubelet
	if _, err := os.Stat(file); err != nil {
		file, keeper = filepath.Join(m.Layout.KubeletDir, "pki/kubelet.crt"), AtKubeletStart
	}
	onDisk := host.addFile(file, keeper, "")
	if !host.Node.Kubelet.IsRunning {
		return
	}
	address := "127.0.0.1"
	if net.ParseIP(host.Addresses.Main) != nil && !host.LacksMain {
		address = host.Addresses.Main // kubespray's kubelet listens nowhere else
	}
	address = net.JoinHostPort(address, m.KubeletPort)
	switch served, err := handshake.Served(ctx, address); {
	case err != nil || served.Equal(onDisk):
	case onDisk != nil && !onDisk.NotBefore.Before(served.NotBefore):
		other := &kubecerts.OtherCertificateError{Process: "kubelet", File: file, Served: served, OnDisk: onDisk}
		host.NotInUse = append(host.NotInUse, NotInUse{"kubelet", other.Error()})
	default: // its tlsCertFile
		host.add("https://"+address, ByUser, served)
	}
}

// readKubeletsClientCertificate knows that kubelet renews only the file of its own, and never a copy in kubelet.conf.
func (m Machine) readKubeletsClientCertificate(host *Inspection) {
	keeper := ByKubelet
	if config, err := kube.ReadKubeconfig(m.Layout.KubeletConf()); err == nil {
		if inline, _ := config.InlineCredentials(); inline != "" {
			keeper, host.Embedding = ByUser, m.Layout.KubeletConf()
		}
	}
	client := host.addKubeconfig(m.Layout.KubeletConf(), keeper)
	if current, err := kubecerts.ReadCertificate(m.Layout.KubeletCert()); err == nil && client != nil &&
		current.NotAfter.After(client.NotAfter) {
		host.KubeletsPair = m.Layout.KubeletCert()
	}
}
