// Package join makes a host a node of a kubeadm cluster, from whatever state an earlier try left it in.
//
// Each attempt observes the disk, the API server and etcd, makes a plan, and applies it. The plan
// resumes where it can: once the kubelet has its certificate, only the phases after that are run.
// Otherwise it removes what the journal proves that an earlier attempt made, and kubeadm starts over.
// Anything else in the way is moved aside or reported, never deleted.
package join

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"keelson/internal/kubeadm"
	"keelson/internal/kubeadm/api"
)

// Options describe the join that the user wants.
type Options struct {
	kubeadm.Node
	Kubeadm kubeadm.Command
	Layout  Layout

	Servers       []string // URLs of the cluster's API servers, best first
	KubeletServer string   // where a worker's kubelet is to point in the end

	Token          string
	CertificateKey string
	Pins           []string
	ClusterInfo    *api.Kubeconfig
	DiscoveryFile  string
	SkipCAPin      bool

	ConfigPath        string
	CertDir           string // empty: the cluster's own
	Validate          bool
	ExternalCA        bool
	SkipPhases        []string
	IgnorePreflight   []string
	RemoveStaleMember bool

	Retries      int
	RetryDelay   time.Duration
	APITimeout   time.Duration
	ReadyTimeout time.Duration // zero: do not wait for Ready
	Check        bool
}

var (
	tokenFormat = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)
	keyFormat   = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)
	nameFormat  = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
)

// checkJoinable refuses what cannot work before kubeadm sees it, since kubeadm echoes a malformed secret.
func (o *Options) checkJoinable() error {
	switch {
	case o.Token == "":
		return errors.New("this host has to join, and no token was given: make one with `kubeadm token create`")
	case !tokenFormat.MatchString(o.Token):
		return errors.New("the token is malformed: it must be 6 and then 16 lower-case letters or digits, joined by a dot")
	case o.CertificateKey != "" && !keyFormat.MatchString(o.CertificateKey):
		return errors.New("the certificate key is malformed: it must be 64 hexadecimal digits")
	case len(o.Pins) == 0 && o.DiscoveryFile == "" && !o.SkipCAPin:
		return errors.New("nothing says which CA to trust: give ca_cert_hashes, cluster_info or discovery_file, or set unsafe_skip_ca_verification")
	case !nameFormat.MatchString(o.Name) || len(o.Name) > 253:
		return fmt.Errorf("%q cannot name a Node: set node_name to letters, digits, hyphens and dots", o.Name)
	case o.ControlPlane && net.ParseIP(o.AdvertiseAddress) == nil:
		return fmt.Errorf("a control plane needs an IP address as advertise_address, not %q", o.AdvertiseAddress)
	}
	return nil
}

// skips reports whether the user skips any of the phases.
func (o *Options) skips(phases ...string) bool {
	return slices.ContainsFunc(phases, func(phase string) bool { return slices.Contains(o.SkipPhases, phase) })
}

// wantsMark reports whether the finished Node carries the control-plane label.
func (o *Options) wantsMark() bool {
	return o.ControlPlane && !o.skips("control-plane-join", "control-plane-join/mark-control-plane")
}

// Layout is where kubeadm keeps a node's files.
type Layout struct{ Kubernetes, Kubelet string }

// Standard is the layout that is compiled into kubeadm.
func Standard() Layout { return Layout{Kubernetes: "/etc/kubernetes", Kubelet: "/var/lib/kubelet"} }

func (l Layout) journal() string       { return filepath.Join(l.Kubernetes, ".keelson-join") }
func (l Layout) kubeletConf() string   { return l.Kubeconfig("kubelet") }
func (l Layout) bootstrapConf() string { return l.Kubeconfig("bootstrap-kubelet") }
func (l Layout) kubeletConfig() string { return filepath.Join(l.Kubelet, "config.yaml") }
func (l Layout) kubeletFlags() string  { return filepath.Join(l.Kubelet, "kubeadm-flags.env") }
func (l Layout) kubeletPods() string   { return filepath.Join(l.Kubelet, "pods") }
func (l Layout) kubeletCert() string {
	return filepath.Join(l.Kubelet, "pki/kubelet-client-current.pem")
}
func (l Layout) manifestDir() string { return filepath.Join(l.Kubernetes, "manifests") }

// Kubeconfig is the path of one of kubeadm's kubeconfig files, such as "admin".
func (l Layout) Kubeconfig(name string) string { return filepath.Join(l.Kubernetes, name+".conf") }

func (l Layout) manifest(name string) string { return filepath.Join(l.manifestDir(), name+".yaml") }

var controlPlanePods = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}

func (l Layout) controlPlaneManifests() (paths []string) {
	for _, pod := range controlPlanePods {
		paths = append(paths, l.manifest(pod))
	}
	return paths
}

// aside is where a file goes that is in the way. It ends in "~", as the names of Ansible's own backups do.
func (l Layout) aside(path string) string {
	if filepath.Dir(path) == l.manifestDir() {
		path = filepath.Join(l.Kubernetes, filepath.Base(path)) // the kubelet runs whatever is in that folder
	}
	return path + time.Now().Format(".2006-01-02@15:04:05.000~")
}

func (l Layout) controlPlaneKubeconfigs() []string {
	return []string{l.Kubeconfig("admin"), l.Kubeconfig("controller-manager"), l.Kubeconfig("scheduler")}
}
