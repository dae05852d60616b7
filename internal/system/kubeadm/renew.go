package kubeadm

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Issuer is the part of a host's kubeadm that signs certificates. The real one is [Command].
type Issuer interface {
	// ConfigVersion is as for [Program].
	ConfigVersion(ctx context.Context) (ConfigVersion, error)
	// Renew gives a certificate or a kubeconfig a new key and new dates, in place. It keeps the old names.
	Renew(ctx context.Context, name string, issue Issue) error
	// MakeServing makes the pair apiserver, etcd-server or etcd-peer, in a folder that has the CA's and lacks that one.
	MakeServing(ctx context.Context, name string, issue Issue) error
}

// Issue is all that kubeadm is told. Left to itself it would ask the cluster, which may be down for want of this.
type Issue struct {
	Version       ConfigVersion
	Dir           string
	KubeconfigDir string        // empty for kubeadm's own
	Algorithm     string        // such as RSA-2048 or ECDSA-P256
	Validity      time.Duration // zero for kubeadm's year, which is all that v1beta3 knows

	// kubeadm derives some of a serving certificate's names from these three, and adds Names.
	Advertised, ServiceSubnet, DNSDomain string
	Names                                []string
	Node                                 string // for etcd's pairs
}

// Renew implements [Issuer].
func (c Command) Renew(ctx context.Context, name string, issue Issue) error {
	return c.issue(ctx, issue, "certs", "renew", name)
}

// MakeServing implements [Issuer].
func (c Command) MakeServing(ctx context.Context, name string, issue Issue) error {
	return c.issue(ctx, issue, "init", "phase", "certs", name)
}

func (c Command) issue(ctx context.Context, issue Issue, args ...string) error {
	// Without a release in the configuration, kubeadm looks for the newest on the internet.
	release, err := exec.CommandContext(ctx, c.path(), "version", "--output=short").Output()
	if err != nil {
		return fmt.Errorf("%s does not say its version: %w", c.path(), err)
	}
	config, err := issue.configuration(strings.TrimSpace(string(release)))
	if err != nil {
		return err
	}
	args = append(args, "--config="+memoryPath(0))
	return seeing(issue.KubeconfigDir, func() error { return c.run(ctx, args, config) })
}

func (i Issue) configuration(release string) ([]byte, error) {
	cluster := fields{
		"apiVersion": i.Version, "kind": "ClusterConfiguration", "kubernetesVersion": release, "certificatesDir": i.Dir,
		"networking": fields{"serviceSubnet": i.ServiceSubnet, "dnsDomain": i.DNSDomain},
		"apiServer":  fields{"certSANs": i.Names},
	}
	if i.Node != "" {
		cluster["etcd"] = fields{"local": fields{"serverCertSANs": i.Names, "peerCertSANs": i.Names}}
	}
	if i.Version == V1beta3 {
		cluster["featureGates"] = fields{"PublicKeysECDSA": strings.HasPrefix(i.Algorithm, "ECDSA")}
	} else {
		cluster["encryptionAlgorithm"] = i.Algorithm
		if i.Validity != 0 {
			cluster["certificateValidityPeriod"] = i.Validity
		}
	}
	return render(fields{
		"apiVersion": i.Version, "kind": "InitConfiguration",
		// Left out, kubeadm would try to detect these. Every serving certificate has the name "kubernetes" anyway.
		"localAPIEndpoint": fields{"advertiseAddress": i.Advertised},
		"nodeRegistration": fields{"name": cmp.Or(i.Node, "kubernetes"), "criSocket": unusedSocket},
	}, cluster)
}
