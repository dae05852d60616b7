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
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"keelson/internal/kubeadm"
	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/retry"
)

const (
	// tokenGrace is how long a new token may take to reach every API server.
	tokenGrace = 3 * time.Second
	// endpointGrace is how long the cluster's endpoint may stay silent while an API server answers.
	endpointGrace = 15 * time.Second
)

// cluster is the cluster to join, as the token sees it.
type cluster struct {
	client   *api.Client
	cas      []*x509.Certificate
	endpoint string // the server in cluster-info, which kubeadm turns to after discovery
	config   *kubeadm.ClusterConfiguration
}

// discover does kubeadm's discovery ahead of it. kubeadm tries one address, and waits five minutes on a bad token.
func discover(o *Options) (*cluster, error) {
	given, err := givenClusterInfo(o)
	if err != nil {
		return nil, err
	}
	var found *cluster
	began := time.Now()
	err = retry.For(o.APITimeout, "an API server", func() (err error) {
		found, err = retry.First(o.Servers, func(ctx context.Context, server string) (*cluster, error) {
			c, err := discoverAt(ctx, o, server, given)
			if errors.Is(err, errUnknownToken) && time.Since(began) < tokenGrace {
				err = retry.Transient(err)
			}
			return c, err
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, found.checkEndpoint(o)
}

func givenClusterInfo(o *Options) (*api.Kubeconfig, error) {
	if o.ClusterInfo == nil && o.DiscoveryFile != "" {
		return ReadKubeconfig(o.DiscoveryFile)
	}
	return o.ClusterInfo, nil
}

var errUnknownToken = errors.New("the cluster refuses the token, which is wrong or has expired: make a new one with `kubeadm token create`")

func discoverAt(ctx context.Context, o *Options, server string, info *api.Kubeconfig) (*cluster, error) {
	signed := true
	if o.DiscoveryFile == "" {
		var err error
		if info, signed, err = publicClusterInfo(ctx, server, o.Token); err != nil {
			return nil, err
		}
	}
	c := &cluster{cas: info.CAs, endpoint: info.Server}
	if len(o.Pins) > 0 {
		if c.cas = api.Pinned(info.CAs, o.Pins); len(c.cas) == 0 {
			return nil, fmt.Errorf("the CA of %s has the hash %s, which is not pinned: check the address and ca_cert_hashes", server, api.Pins(info.CAs)[0])
		}
	} else if !signed {
		return nil, errUnknownToken // nothing vouches for this server, so it is not shown the token
	}
	c.client = api.New(server, api.Credentials{CAs: c.cas, Token: o.Token})
	var stored api.ConfigMap
	err := c.client.Get(ctx, api.KubeadmConfigPath, &stored)
	switch {
	case api.HasStatus(err, http.StatusUnauthorized):
		return nil, errUnknownToken
	case err != nil:
		return nil, err
	case !signed:
		return nil, retry.Transientf("%s takes the token, but kube-controller-manager has not signed cluster-info with it", server)
	}
	if c.config, err = kubeadm.ParseClusterConfiguration([]byte(stored.Data["ClusterConfiguration"])); err != nil {
		return nil, fmt.Errorf("cannot use the kubeadm-config ConfigMap: %w", err)
	}
	return c, nil
}

// publicClusterInfo reads the cluster-info ConfigMap, and reports whether the token has signed it.
func publicClusterInfo(ctx context.Context, server, token string) (info *api.Kubeconfig, signed bool, err error) {
	var public api.ConfigMap
	err = api.Anonymous(server).Get(ctx, api.ClusterInfoPath, &public)
	if api.HasStatus(err, http.StatusUnauthorized) || api.HasStatus(err, http.StatusForbidden) {
		return nil, false, fmt.Errorf("%s allows no anonymous access, which token discovery needs: use file discovery", server)
	} else if err != nil {
		return nil, false, err
	}
	id, secret, _ := strings.Cut(token, ".")
	text := public.Data["kubeconfig"]
	signature, signed := public.Data["jws-kubeconfig-"+id]
	if signed && !verifyJWS(signature, text, secret) {
		return nil, false, errors.New("the cluster knows the token's first half, but its secret half is wrong: check the token")
	}
	if info, err = api.ParseKubeconfig([]byte(text), ""); err != nil {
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
func (c *cluster) checkEndpoint(o *Options) error {
	endpoint := api.New(c.endpoint, api.Credentials{CAs: c.cas, Token: o.Token})
	err := retry.For(min(o.APITimeout, endpointGrace), "it", func() error {
		return endpoint.Get(context.Background(), api.KubeadmConfigPath, nil)
	})
	if err != nil {
		return fmt.Errorf("the cluster answers at %s, but its own endpoint %s is stale, and kubeadm joins only through that: "+
			"bring it back, or correct the server in the ConfigMap kube-public/cluster-info and controlPlaneEndpoint in kube-system/kubeadm-config (%w)",
			c.client.Server, c.endpoint, err)
	}
	return nil
}

func (c *cluster) caCertPath(o *Options) string {
	return filepath.Join(cmp.Or(o.CertDir, c.config.CertificatesDir), "ca.crt")
}

// awaitFreeName waits out a Ready Node of this name, which kubeadm refuses only after writing its files.
// A host that was just reset or rebuilt leaves one for about a minute.
func (c *cluster) awaitFreeName(o *Options) error {
	return retry.For(o.APITimeout, "the name to be free", func() error {
		node, err := c.client.Node(context.Background(), o.Name)
		if ready, _ := node.Readiness(); ready {
			return retry.Transientf("a Node named %q is still Ready, so a kubelet is using the name: stop it, or choose another node_name. "+
				"If it is this host's own, let %s name its certificate, %s", o.Name, o.Layout.kubeletConf(), o.Layout.kubeletCert())
		}
		return err
	})
}
