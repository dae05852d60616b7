// Package carry brings a joining control-plane host the files that its pods need and kubeadm does not carry.
//
// A peer lists each file that a flag or a configuration names, or that a pod mounts singly (gather.go). The joining
// host keeps what it has, and writes the rest before kubelet starts (place.go). A mounted folder is made and never
// copied, since a peer's may hold etcd's CA key. A file that is particular to the peer stays there (particular.go).
package carry

import (
	"path/filepath"
	"slices"

	"keelson/internal/base/safefile"
	"keelson/internal/system/kubeadm"
)

// Kind is what an [Item] is.
type Kind string

// The kinds of items.
const (
	File   Kind = "file"
	Folder Kind = "folder"
	Log    Kind = "log"    // a file that a program writes, and that begins empty
	Socket Kind = "socket" // of a KMS plugin, which only the user can provide
)

// Item is one thing that a control-plane host needs. It holds no content.
type Item struct {
	Path       string // on the host
	Kind       Kind
	NeededBy   string // empty for a folder that only leads to another item
	Attributes safefile.Attributes
	Digest     string
	IsSetting  bool   // a program is told to read it, so it should be the same on every host
	HoldsKeys  bool   // it has the keys of the Secrets, so it must be the same
	Obstacle   string // why the peer's cannot be given
}

// Offer is what a peer has for one joining host.
type Offer struct {
	Peer  string
	Items []Item
	Made  []string // what the join makes or downloads in any case
	// HandMade lists the flags that name another file in the peer's manifests than kubeadm will give a new host.
	HandMade []string
}

// Contents are the texts of an offer's files, by path. They travel sealed.
type Contents map[string][]byte

// Obstacles counts what the peer could not give.
func (o *Offer) Obstacles() (count int) {
	for _, item := range o.Items {
		if item.Obstacle != "" && item.Kind == File {
			count++
		}
	}
	return count
}

// Withhold makes the offer a mere list of what is needed.
func (o *Offer) Withhold(reason string) {
	for i, item := range o.Items {
		if item.Kind == File {
			o.Items[i].Obstacle, o.Items[i].Digest = reason, ""
		}
	}
}

const encryptionFlag = "encryption-provider-config"

// kubeadmsOwn lists the files that a join makes for the host, or downloads.
func kubeadmsOwn(layout kubeadm.Layout, config *kubeadm.ClusterConfiguration) []string {
	paths := kubeadm.HostPairs(config.CertificatesDir, true)
	for _, shared := range []string{
		"sa.pub", "sa.key", "ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key",
	} {
		paths = append(paths, filepath.Join(config.CertificatesDir, shared))
	}
	if external := config.Etcd.External; external != nil {
		paths = append(paths, external.CAFile, external.CertFile, external.KeyFile)
	}
	for _, own := range []kubeadm.Layout{layout, kubeadm.StandardLayout()} {
		paths = slices.Concat(paths, own.ControlPlaneKubeconfigs(), own.KubeletSettings(),
			[]string{own.KubeletConf(), own.KubeletCert(), own.SuperAdminConf()})
	}
	return paths
}
