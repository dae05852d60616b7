// Package grant makes, on a control-plane host, the credentials that joining hosts need, and revokes them.
package grant

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"keelson/internal/kubeadm"
	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/retry"
)

// Admin is a connection to the cluster as its administrator.
type Admin struct {
	client     *api.Client
	kubeconfig *api.Kubeconfig
	// ClusterInfo is the kubeconfig that the cluster publishes for discovery.
	ClusterInfo string
}

// Connect finds an API server that answers. The one in admin.conf is not relied on: it may be the host that died.
func Connect(admin *api.Kubeconfig, servers []string, timeout time.Duration) (*Admin, error) {
	certificate, err := admin.Certificate()
	if err != nil {
		return nil, fmt.Errorf("cannot use admin.conf: %w", err)
	}
	var found *Admin
	err = retry.For(timeout, "an API server", func() (err error) {
		found, err = api.First(servers, func(ctx context.Context, server string) (*Admin, error) {
			var info api.ConfigMap
			client := api.New(server, api.Credentials{CAs: admin.CAs, Certificate: certificate})
			err := client.Get(ctx, api.ClusterInfoPath, &info)
			return &Admin{client, admin, info.Data["kubeconfig"]}, err
		})
		return err
	})
	return found, err
}

// Receipt names what was made in the cluster. It holds no secret.
type Receipt struct {
	Token  string // the Secret of the bootstrap token
	Upload string // the Secret that owns the uploaded certificates
}

// NewToken returns a random bootstrap token.
func NewToken() string {
	random := strings.ToLower(rand.Text())
	return random[:6] + "." + random[6:22]
}

// NewCertificateKey returns a random key for the uploaded certificates.
func NewCertificateKey() string {
	key := make([]byte, 32)
	rand.Read(key)
	return hex.EncodeToString(key)
}

// CreateToken registers a token as "kubeadm token create" does, which would need it on a command line.
func (a *Admin) CreateToken(token string, lifetime time.Duration) (name string, err error) {
	id, secret, _ := strings.Cut(token, ".")
	object := api.Secret{
		Metadata: api.Metadata{Name: "bootstrap-token-" + id},
		Type:     "bootstrap.kubernetes.io/token",
		StringData: map[string]string{
			"description":                    "For one run of keelson.kube.kubeadm_join",
			"token-id":                       id,
			"token-secret":                   secret,
			"expiration":                     time.Now().Add(lifetime).UTC().Format(time.RFC3339),
			"usage-bootstrap-authentication": "true",
			"usage-bootstrap-signing":        "true",
			"auth-extra-groups":              "system:bootstrappers:kubeadm:default-node-token",
		},
	}
	if err := a.client.Do(context.Background(), http.MethodPost, api.SecretsPath, object, nil); err != nil {
		return "", fmt.Errorf("cannot create a token: %w", err)
	}
	return object.Metadata.Name, nil
}

// UploadCerts has kubeadm upload the shared certificates under key, and returns the Secret that owns them.
func (a *Admin) UploadCerts(command kubeadm.Command, configPath, key string) (owner string, err error) {
	cluster, err := a.clusterConfiguration(configPath)
	if err != nil {
		return "", err
	}
	config, err := cluster.UploadConfiguration(key)
	if err != nil {
		return "", err
	}
	_, err = command.RunWith([][]byte{config, a.kubeconfig.WithServer(a.client.Server)},
		"init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print",
		"--config="+kubeadm.MemoryFile(0), "--kubeconfig="+kubeadm.MemoryFile(1))
	if err != nil {
		return "", fmt.Errorf("cannot upload the certificates: %w", err)
	}
	return a.uploadOwner()
}

// clusterConfiguration reads this host's file, or the cluster's ConfigMap on a host that only joined.
func (a *Admin) clusterConfiguration(path string) (*kubeadm.ClusterConfiguration, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		var stored api.ConfigMap
		err = a.client.Get(context.Background(), api.KubeadmConfigPath, &stored)
		text, path = []byte(stored.Data["ClusterConfiguration"]), "the kubeadm-config ConfigMap"
	}
	if err != nil {
		return nil, err
	}
	config, err := kubeadm.ParseClusterConfiguration(text)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	return config, nil
}

func (a *Admin) uploadOwner() (string, error) {
	var secret api.Secret
	err := a.client.Get(context.Background(), api.CertsSecretPath, &secret)
	if owners := secret.Metadata.OwnerReferences; len(owners) > 0 {
		return owners[0].Name, nil
	}
	return "", ignoreMissing(err)
}

// Revoke deletes what a receipt names. Certificates that someone else has uploaded since are left.
func (a *Admin) Revoke(receipt Receipt) error {
	names := []string{receipt.Token, receipt.Upload}
	owner, err := a.uploadOwner()
	if owner != "" && owner == receipt.Upload {
		names = append(names, "kubeadm-certs")
	}
	for _, name := range names {
		if name != "" {
			deleted := a.client.Do(context.Background(), http.MethodDelete, api.SecretsPath+"/"+url.PathEscape(name), nil, nil)
			err = errors.Join(err, ignoreMissing(deleted))
		}
	}
	return err
}

func ignoreMissing(err error) error {
	if api.HasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}
