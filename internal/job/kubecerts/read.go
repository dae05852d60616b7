package kubecerts

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kube"
	"keelson/internal/system/staticpod"
)

// ErrNoControlPlane means that the host has no manifest for kube-apiserver.
var ErrNoControlPlane = errors.New("it has no manifest for kube-apiserver")

// State is what a host has. It holds no secret.
type State struct {
	Dir         string
	OldDir      string // where renewals keep the old files
	Leaves      []Leaf
	Copy        *Leaf               // the copy of admin.conf, where there is one
	Stale       map[string]string   // by pod: how its process is known to have older files than the disk
	Mounting    map[string][]string // by file: the other static pods that read it, such as kube-vip
	Obstacles   map[string]string   // by pod: why it cannot be restarted
	Advertised  string              // the API server's own address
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
	File         string
	CommonName   string
	Begins, Ends time.Time
	CAEnds       time.Time
	Names        []string
	Serial       string
	Algorithm    string   // of its key, as kubeadm spells it
	External     bool     // its CA's key is not here, or another CA signed it
	Elsewhere    bool     // its program reads it from another path than kubeadm writes to
	Serves       []string // the addresses at which etcd serves with it
	Misfit       bool     // its key is missing, or is another certificate's
	Damage       string   // why it cannot be read; nothing but File is known then
}

// IsAPIServers reports whether the API server serves with the certificate.
func (l Leaf) IsAPIServers() bool { return l.Name == servingName }

// Lacks returns those of the names, and of the addresses at which it is served, that a certificate does not cover.
func (l Leaf) Lacks(names ...string) []string {
	if l.Damage != "" {
		return nil
	}
	return uncovered(l.Names, slices.Concat(l.Serves, names))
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

// ReadState finds the host's certificates, and the processes that have not read them yet.
func (h ControlPlaneHost) ReadState(ctx context.Context) (*State, error) {
	server, err := staticpod.Open(h.Layout.Manifest(APIServer))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoControlPlane
	} else if err != nil {
		return nil, err
	}
	dir, err := dirOf(server.Pod)
	if err != nil {
		return nil, err
	}
	state := &State{
		Dir: dir, OldDir: h.oldDir(), Advertised: server.Flag("advertise-address"), ExternalCA: !exists(keyFile(dir, "ca")),
		Stale: map[string]string{}, Mounting: map[string][]string{}, Obstacles: map[string]string{},
	}
	pods := map[string]*staticpod.Pod{}
	for _, name := range Pods() {
		if pod, err := h.openPod(name); err == nil {
			pods[name] = pod
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	state.StackedEtcd = pods[Etcd] != nil
	for _, kind := range kinds() {
		// With an external etcd, files of these names are not kubeadm's.
		if leaf, found := h.findLeaf(dir, kind, pods[kind.Pod]); found && (state.StackedEtcd || kind.CA != "etcd/ca") {
			state.Leaves = append(state.Leaves, leaf)
		}
	}
	state.Copy = h.readCopy(dir)
	if err := h.findMounting(state, pods); err != nil {
		return nil, err
	}
	for name, pod := range pods {
		if reason := h.whyStale(ctx, pod, state); reason != "" {
			state.Stale[name] = reason
		}
		if err := pod.CheckSole(); err != nil {
			state.Obstacles[name] = err.Error()
		}
	}
	return state, nil
}

// dirOf returns kubeadm's certificatesDir, which the manifest shows even when no API server answers.
// A user may point any one flag elsewhere, so the folder is that of most of the files that have kubeadm's names.
func dirOf(server *staticpod.Pod) (dir string, err error) {
	votes := map[string]int{}
	for _, usual := range [][2]string{
		{"tls-cert-file", "apiserver.crt"}, {"kubelet-client-certificate", "apiserver-kubelet-client.crt"},
		{"proxy-client-cert-file", "front-proxy-client.crt"}, {"service-account-key-file", "sa.pub"},
		{"requestheader-client-ca-file", "front-proxy-ca.crt"}, {"client-ca-file", "ca.crt"},
	} {
		if folder, name := filepath.Split(server.File(usual[0])); name == usual[1] {
			if votes[folder]++; votes[folder] > votes[dir] {
				dir = folder
			}
		}
	}
	if dir == "" {
		return "", fmt.Errorf("%s names none of kubeadm's certificates, so kubeadm did not write it", server.Source)
	}
	return filepath.Clean(dir), nil
}

// findLeaf reads the file that the pod's flag names, or else the one that kubeadm keeps. The pod may be nil.
func (h ControlPlaneHost) findLeaf(dir string, kind Kind, pod *staticpod.Pod) (leaf Leaf, found bool) {
	usual := certFile(dir, kind.Pair)
	if kind.Pair == "" {
		usual = filepath.Join(h.Layout.KubernetesDir, kind.Name)
	}
	named := ""
	if pod != nil {
		named = fileOf(pod, kind.Flag)
	}
	switch {
	case named != "" && named != usual && !isSameFile(named, usual):
		leaf = readLeaf(dir, kind, named)
		leaf.Elsewhere, leaf.External, leaf.Misfit = true, true, false
	case named != "" || exists(usual):
		leaf = readLeaf(dir, kind, usual)
	default:
		return leaf, false
	}
	if pod != nil && kind.Pod == Etcd {
		served := map[string]string{"etcd-server": etcdhost.ClientURLs, "etcd-peer": etcdhost.PeerURLs}[kind.Name]
		leaf.Serves = match.HostsOf(etcdSettings(pod).URLs(served)...)
	}
	return leaf, true
}

// findMounting adds the pods beside the control plane's that mount one of the certificates.
func (h ControlPlaneHost) findMounting(state *State, pods map[string]*staticpod.Pod) error {
	all, err := staticpod.All(h.Layout.ManifestDir())
	others := slices.DeleteFunc(all, func(pod *staticpod.Pod) bool { return slices.Contains(Pods(), pod.Name) })
	for _, leaf := range state.Leaves {
		for _, pod := range staticpod.Mounting(others, leaf.File) {
			pod.Proc, pod.Clock = h.Proc, h.Clock
			pods[pod.Name], state.Mounting[leaf.File] = pod, append(state.Mounting[leaf.File], pod.Name)
		}
	}
	return err
}

// Readers returns the pods that read a certificate.
func (s *State) Readers(leaf Leaf) []string {
	return append(strings.Fields(leaf.Pod), s.Mounting[leaf.File]...)
}

// Pods returns the control plane's pods, and then the others that read a certificate.
func (s *State) Pods() []string {
	others := slices.Concat(slices.Collect(maps.Values(s.Mounting))...)
	return append(Pods(), slices.Compact(slices.Sorted(slices.Values(others)))...)
}

func readLeaf(dir string, kind Kind, file string) Leaf {
	read := ReadCertificate
	if kind.Pair == "" {
		read = readClientCertificate
	}
	certificate, err := read(file)
	if err != nil {
		return Leaf{Kind: kind, File: file, Damage: err.Error()}
	}
	return leafOf(dir, kind, file, certificate)
}

func leafOf(dir string, kind Kind, file string, certificate *x509.Certificate) Leaf {
	leaf := Leaf{Kind: kind, File: file, CommonName: certificate.Subject.CommonName, Names: pki.Names(certificate)}
	leaf.Begins, leaf.Ends = certificate.NotBefore, certificate.NotAfter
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

// copies returns the entries of root's kubeconfig that are copies of admin.conf, whichever cluster is current there.
func (h ControlPlaneHost) copies() (copies []*kube.Kubeconfig) {
	admin, err := kube.ReadKubeconfig(h.Layout.AdminConf())
	if err != nil || isSameFile(h.AdminCopy(), h.Layout.AdminConf()) {
		return nil
	}
	original, err := admin.ClientCertificate()
	entries, _ := kube.ReadEntries(h.AdminCopy(), kube.Pins(admin.CAs)) // root need not have one
	return slices.DeleteFunc(entries, func(entry *kube.Kubeconfig) bool {
		certificate, key := entry.InlineCredentials()
		own, damaged := entry.ClientCertificate()
		return err != nil || damaged != nil || certificate == "" || key == "" ||
			own.Subject.CommonName != original.Subject.CommonName
	})
}

// readCopy returns the copy that ends first.
func (h ControlPlaneHost) readCopy(dir string) (first *Leaf) {
	for _, entry := range h.copies() {
		certificate, _ := entry.ClientCertificate() // it was read just now
		leaf := leafOf(dir, Kind{CA: "ca"}, h.AdminCopy(), certificate)
		if !leaf.CAEnds.IsZero() && (first == nil || leaf.Ends.Before(first.Ends)) {
			first = &leaf
		}
	}
	return first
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
