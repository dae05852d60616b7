package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/kube"
	"keelson/internal/pki"
	"keelson/internal/staticpod"
)

// ErrNoControlPlane means that the host has no manifest for kube-apiserver.
var ErrNoControlPlane = errors.New("it has no manifest for kube-apiserver")

// State is what a host has. It holds no secret.
type State struct {
	Dir         string
	OldDir      string // where renewals keep the old files
	Leaves      []Leaf
	Copy        *Leaf             // the copy of admin.conf, where there is one
	Stale       map[string]string // by pod: how its process is known to have older files than the disk
	Advertised  string            // the API server's own address
	StackedEtcd bool
	ExternalCA  bool // the key of the cluster's CA is not here
}

// All returns kubeadm's certificates, and the copy.
func (s *State) All() []Leaf {
	if s.Copy == nil {
		return s.Leaves
	}
	return append(slices.Clone(s.Leaves), *s.Copy)
}

// Leaf is one certificate of a host.
type Leaf struct {
	Kind
	File      string
	Ends      time.Time
	CAEnds    time.Time
	Names     []string
	Serial    string
	Algorithm string // of its key, as kubeadm spells it
	External  bool   // its CA's key is not here, or another CA signed it
	Misfit    bool   // its key is missing, or is another certificate's
	Damage    string // why it cannot be read; nothing but File is known then
}

// Lacks returns those of the names that the API server's certificate does not cover.
func (s *State) Lacks(names []string) []string {
	i := slices.IndexFunc(s.Leaves, func(leaf Leaf) bool { return leaf.Name == servingName && leaf.Damage == "" })
	if i < 0 {
		return nil
	}
	return uncovered(s.Leaves[i].Names, names)
}

// HasExpired reports whether a certificate that some pod reads has ended.
func (s *State) HasExpired(now time.Time) bool {
	return slices.ContainsFunc(s.Leaves, func(l Leaf) bool { return l.Pod != "" && l.Damage == "" && l.Ends.Before(now) })
}

func canonical(names []string) (spellings []string) {
	for _, name := range names {
		name, _ = pki.CanonicalName(name)
		spellings = append(spellings, name)
	}
	return spellings
}

func uncovered(has, wanted []string) (lacking []string) {
	for _, name := range canonical(wanted) {
		_, domain, _ := strings.Cut(name, ".")
		if !slices.Contains(has, name) && !slices.Contains(has, "*."+domain) {
			lacking = append(lacking, name)
		}
	}
	slices.Sort(lacking)
	return slices.Compact(lacking)
}

// Read finds the host's certificates, and the processes that have not read them yet.
func (h Host) Read(ctx context.Context) (*State, error) {
	server, err := staticpod.Open(h.Layout.Manifest(APIServer))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoControlPlane
	} else if err != nil {
		return nil, err
	}
	// The manifest says where the certificates are even when no API server does.
	if server.Flag("client-ca-file") == "" {
		return nil, fmt.Errorf("%s has no --client-ca-file, so kubeadm did not write it", h.Layout.Manifest(APIServer))
	}
	state := &State{
		Dir: filepath.Dir(server.Flag("client-ca-file")), Advertised: server.Flag("advertise-address"),
		StackedEtcd: exists(h.Layout.Manifest(Etcd)), Stale: map[string]string{}, OldDir: h.oldDir(),
	}
	state.ExternalCA = !exists(keyFile(state.Dir, "ca"))
	for _, kind := range kinds() {
		file := certFile(state.Dir, kind.Pair)
		if kind.Pair == "" {
			file = filepath.Join(h.Layout.KubernetesDir, kind.Name)
		}
		// With an external etcd, files of these names are not kubeadm's.
		if exists(file) && (state.StackedEtcd || kind.CA != "etcd/ca") {
			state.Leaves = append(state.Leaves, readLeaf(state.Dir, kind, file))
		}
	}
	state.Copy = h.readCopy(state.Dir)
	for _, name := range Pods() {
		if reason := h.whyStale(ctx, name, state); reason != "" {
			state.Stale[name] = reason
		}
	}
	return state, nil
}

func readLeaf(dir string, kind Kind, file string) Leaf {
	leaf := Leaf{Kind: kind, File: file}
	read := ReadCertificate
	if kind.Pair == "" {
		read = readClientCertificate
	}
	certificate, err := read(file)
	if err != nil {
		leaf.Damage = err.Error()
		return leaf
	}
	leaf.Ends, leaf.Names = certificate.NotAfter, pki.Names(certificate)
	leaf.Serial, leaf.Algorithm = pki.Serial(certificate), algorithmOf(pki.SpecOf(certificate.PublicKey))
	if kind.Pair != "" {
		_, err := tls.LoadX509KeyPair(file, keyFile(dir, kind.Pair))
		leaf.Misfit = err != nil
	}
	// While a CA is being replaced, its file holds both. kubeadm signs with the first.
	bundle, _ := os.ReadFile(certFile(dir, kind.CA))
	cas := kube.ParseCertificates(bundle)
	isOurs := slices.ContainsFunc(cas, func(ca *x509.Certificate) bool { return pki.SignedBy(certificate, ca) })
	if leaf.External = !isOurs || !exists(keyFile(dir, kind.CA)); isOurs {
		leaf.CAEnds = cas[0].NotAfter
	}
	return leaf
}

// readCopy leaves out a kubeconfig that is for another user or another cluster.
func (h Host) readCopy(dir string) *Leaf {
	admin, adminErr := readClientCertificate(h.Layout.AdminConf())
	config, err := kube.ReadKubeconfig(h.AdminCopy)
	if adminErr != nil || err != nil || isSameFile(h.AdminCopy, h.Layout.AdminConf()) {
		return nil
	}
	certificate, key := config.InlineCredentials()
	own, err := config.ClientCertificate()
	if err != nil || certificate == "" || key == "" || own.Subject.CommonName != admin.Subject.CommonName {
		return nil
	}
	if leaf := readLeaf(dir, Kind{CA: "ca"}, h.AdminCopy); !leaf.CAEnds.IsZero() {
		return &leaf
	}
	return nil
}

// ReadCertificate returns the first certificate of a PEM file.
func ReadCertificate(path string) (*x509.Certificate, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if certificates := kube.ParseCertificates(text); len(certificates) > 0 {
		return certificates[0], nil
	}
	return nil, fmt.Errorf("%s holds no certificate that can be read", path)
}

func readClientCertificate(kubeconfig string) (*x509.Certificate, error) {
	config, err := kube.ReadKubeconfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	certificate, err := config.ClientCertificate()
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", kubeconfig, err)
	}
	return certificate, nil
}

func (h Host) openPod(name string) (*staticpod.Pod, error) {
	pod, err := staticpod.OpenPod(name, h.Layout.Manifest(name))
	if err == nil {
		pod.Proc, pod.Clock = h.Proc, h.Clock
	}
	return pod, err
}

// whyStale asks a server for its certificate. A client's cannot be asked for, so there the times decide.
func (h Host) whyStale(ctx context.Context, name string, state *State) string {
	pod, err := h.openPod(name)
	if err != nil {
		return ""
	}
	if other, is := errors.AsType[*OtherCertificateError](h.checkServed(ctx, pod)); is {
		return other.Error()
	}
	started, isRunning := pod.StartedAt()
	for _, leaf := range state.Leaves {
		info, err := os.Stat(leaf.File)
		if !isRunning || leaf.Pod != name || err != nil {
			continue
		}
		// A time in the future says only that the clock was set back, and no restart would mend that.
		if info.ModTime().After(started) && info.ModTime().Before(time.Now()) {
			return fmt.Sprintf("%s started before %s was last written", name, leaf.File)
		}
	}
	return ""
}

// checkServed returns nil when the pod serves what its manifest names, or serves nothing of kubeadm's.
func (h Host) checkServed(ctx context.Context, pod *staticpod.Pod) error {
	var link, file string
	switch pod.Name {
	case Etcd:
		link, _, _ = strings.Cut(pod.Flag("listen-client-urls"), ",")
		file = pod.Flag("cert-file")
	case APIServer:
		server, err := staticpod.Open(h.Layout.Manifest(APIServer))
		if err != nil {
			return err
		}
		link, file = server.ReadyURL, pod.Flag("tls-cert-file")
	default:
		return nil
	}
	return CheckServed(ctx, pod.Name, link, file)
}

// OtherCertificateError says that a process serves another certificate than its file holds.
type OtherCertificateError struct {
	Process, File  string
	Served, OnDisk *x509.Certificate
}

func (e *OtherCertificateError) Error() string {
	return fmt.Sprintf("%s serves a certificate that ends on %s, and not the one in %s, which ends on %s",
		e.Process, Day(e.Served.NotAfter), e.File, Day(e.OnDisk.NotAfter))
}

// CheckServed returns nil when the process at a URL serves the certificate in a file.
func CheckServed(ctx context.Context, process, link, file string) error {
	onDisk, err := ReadCertificate(file)
	if err != nil {
		return err
	}
	address, err := url.Parse(link)
	if err != nil {
		return err
	}
	served, err := pki.Served(ctx, address.Host)
	if err != nil || served.Equal(onDisk) {
		return err
	}
	return &OtherCertificateError{process, file, served, onDisk}
}

// Day is how a certificate's end is shown.
func Day(end time.Time) string { return end.UTC().Format(time.DateOnly) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func isSameFile(one, other string) bool {
	first, err := os.Stat(one)
	second, otherErr := os.Stat(other)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}
