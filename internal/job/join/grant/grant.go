// Package grant does, on a control-plane host, the parts of a join that need the cluster's administrator.
// It makes the credentials that joining hosts need, revokes them, and labels and taints Nodes.
package grant

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// Admin is a connection to the cluster as its administrator.
type Admin struct {
	// ClusterInfo is the kubeconfig that the cluster publishes for discovery.
	ClusterInfo string

	machine    kubeadm.Machine
	api        kube.API
	wait       retry.Wait // a server that is well fails a request when one of etcd's members has just died
	kubeconfig []byte     // admin.conf, pointed at the server that answered
}

// Connect finds an API server that answers. The one in admin.conf is not relied on: it may be the host that died.
func Connect(ctx context.Context, machine kubeadm.Machine, servers []string, timeout time.Duration) (*Admin, error) {
	config, err := kube.ReadKubeconfig(machine.Layout.AdminConf())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has no admin.conf")
	} else if err != nil {
		return nil, err
	}
	certificate, err := config.Certificate()
	if err != nil {
		return nil, fmt.Errorf("cannot use admin.conf: %w", err)
	}
	wait := retry.Wait{Clock: machine.Clock, Limit: timeout, For: "an API server"}
	return kube.Ask(ctx, wait, servers, func(ctx context.Context, server string) (*Admin, error) {
		api := machine.Dial(server, kube.Credentials{CAs: config.CAs, Certificate: certificate})
		info, err := api.ClusterInfo(ctx)
		admin := &Admin{ClusterInfo: info.Data["kubeconfig"], machine: machine, api: api, wait: wait}
		admin.kubeconfig = config.WithServer(server)
		return admin, err
	})
}

// Receipt names what was made in the cluster. It holds no secret.
type Receipt struct {
	Token  string `json:"token"`  // the Secret of the bootstrap token
	Upload string `json:"upload"` // the Secret that owns the uploaded certificates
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

// CreateToken registers a token, and returns its Secret. "kubeadm token create" would need it on a command line.
func (a *Admin) CreateToken(ctx context.Context, token string, lifetime time.Duration) (name string, err error) {
	id, secret, _ := strings.Cut(token, ".")
	object := kube.Secret{
		Metadata: kube.Metadata{Name: "bootstrap-token-" + id},
		Type:     "bootstrap.kubernetes.io/token",
		Data: map[string][]byte{
			"description":                    []byte("For one run of keelson.kube.kubeadm_join"),
			"token-id":                       []byte(id),
			"token-secret":                   []byte(secret),
			"expiration":                     []byte(a.machine.Clock.Now().Add(lifetime).UTC().Format(time.RFC3339)),
			"usage-bootstrap-authentication": []byte("true"),
			"usage-bootstrap-signing":        []byte("true"),
			"auth-extra-groups":              []byte("system:bootstrappers:kubeadm:default-node-token"),
		},
	}
	// The name is random, so one that exists is of our own earlier try, whose answer was lost.
	err = a.wait.Until(ctx, func() error { return a.api.CreateSecret(ctx, object) })
	if err != nil && !errors.Is(err, kube.ErrConflict) {
		return "", fmt.Errorf("cannot create a token: %w", err)
	}
	return object.Metadata.Name, nil
}

// ClusterConfiguration returns the cluster's own configuration.
func (a *Admin) ClusterConfiguration(ctx context.Context) (*kubeadm.ClusterConfiguration, error) {
	var stored kube.ConfigMap
	err := a.wait.Until(ctx, func() (err error) {
		stored, err = a.api.KubeadmConfig(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return kubeadm.ParseClusterConfiguration(stored)
}

// UploadCerts has kubeadm upload the shared certificates under key, and returns the Secret that owns them.
func (a *Admin) UploadCerts(ctx context.Context, key string) (owner string, err error) {
	cluster, err := a.ClusterConfiguration(ctx)
	if err != nil {
		return "", err
	}
	config, err := cluster.UploadConfiguration(key)
	if err != nil {
		return "", err
	}
	if err := a.machine.Kubeadm.UploadCerts(ctx, config, a.kubeconfig); err != nil {
		return "", fmt.Errorf("cannot upload the certificates: %w", err)
	}
	return a.uploadOwner(ctx)
}

func (a *Admin) uploadOwner(ctx context.Context) (string, error) {
	var secret kube.Secret
	err := a.wait.Until(ctx, func() (err error) {
		secret, err = a.api.Secret(ctx, kubeadm.CertsSecret)
		return err
	})
	if owners := secret.Metadata.OwnerReferences; len(owners) > 0 {
		return owners[0].Name, nil
	}
	return "", kube.IgnoreMissing(err)
}

// Revoke deletes what a receipt names. Certificates that someone else has uploaded since are left.
func (a *Admin) Revoke(ctx context.Context, receipt Receipt) error {
	names := []string{receipt.Token, receipt.Upload}
	owner, err := a.uploadOwner(ctx)
	if owner != "" && owner == receipt.Upload {
		names = append(names, kubeadm.CertsSecret)
	}
	for _, name := range names {
		if name != "" {
			failure := a.wait.Until(ctx, func() error { return a.api.DeleteSecret(ctx, name) })
			err = errors.Join(err, kube.IgnoreMissing(failure))
		}
	}
	return err
}
