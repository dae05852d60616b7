// Package join makes a host a node of a kubeadm cluster, from whatever state an earlier try left it in.
// Start reading at phases.go.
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
	"slices"
	"time"

	"keelson/internal/base/lazy"
	"keelson/internal/base/retry"
	"keelson/internal/job/join/carry"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// Options describe the join that the user wants.
type Options struct {
	kubeadm.Node
	kubeadm.Machine

	// FormerName takes the place of the node's name on a host that has joined under it, or has begun to.
	FormerName string
	// InventoryName is in the names of the host's files for an external etcd.
	InventoryName string

	Servers       []string // URLs of the cluster's API servers, best first
	KubeletServer string   // where a worker's kubelet is to point in the end

	Token          string
	CertificateKey string
	Pins           []string
	ClusterInfo    *kube.Kubeconfig
	DiscoveryFile  string
	SkipCAPin      bool

	// Offer is what a peer has for a control plane. Without one, the host must have what the cluster's settings name.
	Offer               *carry.Offer
	Contents            carry.Contents
	WantsRootKubeconfig bool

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

	// [Options.UseConfigDir] sets one of these, for a folder that is not kubeadm's.
	kubeadmLayout   *kubeadm.Layout
	unusedConfigDir string

	hasNewBalancer bool
}

var (
	tokenFormat = lazy.Regexp(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)
	keyFormat   = lazy.Regexp(`^[0-9a-fA-F]{64}$`)
)

// checkSettings refuses what cannot work before kubeadm sees it, since kubeadm echoes a malformed secret.
func (o *Options) checkSettings() error {
	switch {
	case o.Token != "" && !tokenFormat().MatchString(o.Token):
		return errors.New("the token is malformed: it must be 6 and then 16 lower-case letters or digits, joined by a dot")
	case o.CertificateKey != "" && !keyFormat().MatchString(o.CertificateKey):
		return errors.New("the certificate key is malformed: it must be 64 hexadecimal digits")
	case !kube.IsDomainName(o.Name):
		return fmt.Errorf("%q cannot name a Node: set node_name to letters, digits, hyphens and dots", o.Name)
	case o.ControlPlane && net.ParseIP(o.AdvertiseAddress) == nil:
		return fmt.Errorf("a control plane needs an IP address as advertise_address, not %q", o.AdvertiseAddress)
	}
	return nil
}

func (o *Options) checkCredentials() error {
	switch {
	case o.Token == "":
		return errors.New("this host has to join, and no token was given: make one with `kubeadm token create`")
	case len(o.Pins) == 0 && o.DiscoveryFile == "" && !o.SkipCAPin:
		return errors.New("nothing says which CA to trust: " +
			"give ca_cert_hashes, cluster_info or discovery_file, or set unsafe_skip_ca_verification")
	}
	return nil
}

// skips reports whether the user skips any of the phases.
func (o *Options) skips(phases ...string) bool {
	return slices.ContainsFunc(phases, func(phase string) bool { return slices.Contains(o.SkipPhases, phase) })
}

// wantsControlPlaneLabel reports whether the finished Node carries that label.
func (o *Options) wantsControlPlaneLabel() bool {
	return o.ControlPlane && !o.skips(kubeadm.PhaseControlPlaneJoin, kubeadm.PhaseMarkControlPlane)
}

func (o *Options) wait(limit time.Duration, waitingFor string) retry.Wait {
	return retry.Wait{Clock: o.Clock, Limit: limit, For: waitingFor}
}
