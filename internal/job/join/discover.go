package join

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

const (
	// signingGrace is how long kube-controller-manager may take to sign cluster-info with a new token.
	signingGrace = 3 * time.Second
	// endpointGrace is how long the cluster's endpoint may stay silent while an API server answers.
	endpointGrace = 15 * time.Second

	tokenRefused = "the cluster refuses the token, which is wrong or has expired: " +
		"make a new one with `kubeadm token create`"
)

// cluster is the cluster to join, as the token sees it.
type cluster struct {
	server   string // the one that answered
	api      kube.API
	cas      []*x509.Certificate
	endpoint string // the server in cluster-info, which kubeadm turns to after discovery
	config   *kubeadm.ClusterConfiguration
}

// discovery is kubeadm's discovery, done ahead of it. kubeadm tries one address, and waits five minutes on a bad token.
type discovery struct {
	*Options
	began time.Time
	file  *kube.Kubeconfig // for file discovery
}

func (a *attempt) discoverCluster(ctx context.Context) (err error) {
	d := discovery{Options: a.Options, began: a.Clock.Now()}
	if a.DiscoveryFile != "" {
		if d.file = a.ClusterInfo; d.file == nil {
			if d.file, err = kube.ReadKubeconfig(a.DiscoveryFile); err != nil {
				return err
			}
		}
	}
	if a.cluster, err = kube.Ask(ctx, a.wait(a.APITimeout, "an API server"), a.Servers, d.ask); err != nil {
		return err
	}
	return a.checkEndpoint(ctx)
}

func (d discovery) ask(ctx context.Context, server string) (c *cluster, err error) {
	info, signed := d.file, true // a file needs no signature
	if info == nil {
		if info, signed, err = d.signedClusterInfo(ctx, server); err != nil {
			return nil, err
		}
	}
	c = &cluster{server: server, cas: info.CAs, endpoint: info.Server}
	if len(d.Pins) > 0 {
		if c.cas = kube.Pinned(info.CAs, d.Pins); len(c.cas) == 0 {
			return nil, fmt.Errorf("the CA of %s has the hash %s, which is not pinned: check the address and ca_cert_hashes",
				server, kube.Pins(info.CAs)[0])
		}
	} else if !signed {
		// Nothing vouches for this server, so it is not shown the token.
		return nil, d.unlessTokenIsNew(errors.New(tokenRefused))
	}
	c.api = d.Dial(server, kube.Credentials{CAs: c.cas, Token: d.Token})
	stored, err := c.api.KubeadmConfig(ctx)
	switch refused := errors.Is(err, kube.ErrUnauthorized); {
	case refused && !signed:
		// cluster-info is the whole cluster's, so this is more than one server's word.
		return nil, d.unlessTokenIsNew(retry.Decisive(errors.New(tokenRefused)))
	case refused:
		return nil, fmt.Errorf("%s (%w)", tokenRefused, err)
	case err != nil:
		return nil, err
	case !signed:
		return nil, retry.Transientf("%s takes the token, but kube-controller-manager has not signed cluster-info with it",
			server)
	}
	c.config, err = kubeadm.ParseClusterConfiguration(stored)
	return c, retry.Decisive(err)
}

func (d discovery) unlessTokenIsNew(refusal error) error {
	if d.Clock.Now().Sub(d.began) < signingGrace {
		return retry.Transient(refusal)
	}
	return refusal
}

// signedClusterInfo reads the cluster-info ConfigMap, and reports whether the token has signed it.
func (d discovery) signedClusterInfo(ctx context.Context, server string) (_ *kube.Kubeconfig, signed bool, _ error) {
	public, err := d.Dial(server, kube.Credentials{Anonymous: true}).ClusterInfo(ctx)
	if kube.IsDenied(err) {
		return nil, false, fmt.Errorf("%s allows no anonymous access, which token discovery needs: "+
			"use file discovery (%w)", server, err)
	} else if err != nil {
		return nil, false, err
	}
	id, secret, _ := strings.Cut(d.Token, ".")
	text := public.Data["kubeconfig"]
	signature, signed := public.Data["jws-kubeconfig-"+id]
	if signed && !verifyJWS(signature, text, secret) {
		const wrongSecret = "the cluster knows the token's first half, but its secret half is wrong: check the token"
		return nil, false, retry.Decisive(errors.New(wrongSecret))
	}
	info, err := kube.ParseKubeconfig([]byte(text), "")
	if err != nil {
		return nil, false, fmt.Errorf("cannot use the cluster-info of %s: %w", server, err)
	}
	return info, signed, nil
}

// verifyJWS checks an HS256 signature with detached content (RFC 7515, appendix F).
func verifyJWS(detached, content, secret string) bool {
	header, signature, _ := strings.Cut(detached, "..")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(header + "." + base64.RawURLEncoding.EncodeToString([]byte(content))))
	return hmac.Equal([]byte(signature), []byte(base64.RawURLEncoding.EncodeToString(mac.Sum(nil))))
}

// checkEndpoint tries the address that the cluster gives as its own, which no setting of a join can replace.
func (a *attempt) checkEndpoint(ctx context.Context) error {
	credentials := kube.Credentials{CAs: a.cluster.cas, Token: a.Token}
	ask := func(ctx context.Context, server string) (kube.ConfigMap, error) {
		return a.Dial(server, credentials).KubeadmConfig(ctx)
	}
	_, err := kube.Ask(ctx, a.wait(min(a.APITimeout, endpointGrace), "it"), []string{a.cluster.endpoint}, ask)
	if err != nil {
		return fmt.Errorf("the cluster answers at %s, but its own endpoint %s is stale, and kubeadm joins only through "+
			"that: bring it back or, if its host has left the inventory, run the playbook "+
			"keelson.kube.kubeadm_endpoints (%w)", a.cluster.server, a.cluster.endpoint, err)
	}
	return nil
}

func (a *attempt) caCertPath() string {
	return filepath.Join(cmp.Or(a.CertDir, a.cluster.config.CertificatesDir), "ca.crt")
}

// checkSameCA refuses a host that holds another cluster's CA.
func (a *attempt) checkSameCA(context.Context) error {
	isForeign := func(cas []*x509.Certificate) bool {
		return len(cas) > 0 && len(kube.Pinned(cas, kube.Pins(a.cluster.cas))) == 0
	}
	if isForeign(a.host.cas) {
		return otherCluster("the kubeconfig files in " + a.Layout.KubernetesDir + " have another CA")
	}
	if bundle, _ := os.ReadFile(a.caCertPath()); isForeign(kube.ParseCertificates(bundle)) {
		return otherCluster(a.caCertPath() + " is another CA")
	}
	return nil
}

// awaitFreeName waits out a Ready Node of this name, which kubeadm refuses only after writing its files.
// A host that was just reset or rebuilt leaves one for about a minute.
func (a *attempt) awaitFreeName(ctx context.Context) error {
	return a.wait(a.APITimeout, "the name to be free").Until(ctx, func() error {
		node, err := a.cluster.api.Node(ctx, a.Name)
		if ready, _ := node.Readiness(); ready {
			return retry.Transientf("a Node named %q is still Ready, so a kubelet is using the name: stop it, "+
				"or choose another node_name. If it is this host's own, let %s name its certificate, %s",
				a.Name, a.Layout.KubeletConf(), a.Layout.KubeletCert())
		}
		return err
	})
}
