package kube

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"keelson/internal/system/kubeconfig"
)

// ErrNoCertificate means that a kubeconfig's user signs in some other way.
var ErrNoCertificate = errors.New("it names no client certificate")

// ErrNoCA is [kubeconfig.ErrNoCA].
var ErrNoCA = kubeconfig.ErrNoCA

// Kubeconfig is the current context of a kubeconfig file.
type Kubeconfig struct {
	Text   []byte
	Server string
	CAs    []*x509.Certificate

	dir  string
	user map[string]any
}

// ReadKubeconfig reads a kubeconfig file.
func ReadKubeconfig(path string) (*Kubeconfig, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	config, err := ParseKubeconfig(text, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	return config, nil
}

// ParseKubeconfig reads a kubeconfig whose relative paths start from dir.
func ParseKubeconfig(text []byte, dir string) (*Kubeconfig, error) {
	file, err := kubeconfig.Parse(text)
	if err != nil {
		return nil, err
	}
	current := kubeconfig.Pick(file.Contexts, file.Current).Context
	cluster := kubeconfig.Pick(file.Clusters, current["cluster"]).Cluster
	config := &Kubeconfig{Text: text, dir: dir, user: kubeconfig.Pick(file.Users, current["user"]).User}
	if config.Server, _ = cluster["server"].(string); config.Server == "" {
		return nil, errors.New("it names no cluster with a server")
	}
	bundle, err := config.content(cluster, "certificate-authority")
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoCA, err)
	}
	if config.CAs = ParseCertificates(bundle); len(config.CAs) == 0 {
		return nil, ErrNoCA
	}
	return config, nil
}

// Certificate loads the user's client certificate and key.
func (k *Kubeconfig) Certificate() (*tls.Certificate, error) {
	certificate, certificateErr := k.content(k.user, "client-certificate")
	key, keyErr := k.content(k.user, "client-key")
	if err := errors.Join(certificateErr, keyErr); err != nil {
		return nil, err
	}
	if certificate == nil && len(k.user) > 0 {
		return nil, ErrNoCertificate
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, err
	}
	return &pair, nil
}

// WithServer returns the file's text with another server in place of the current one, and no other byte changed.
func (k *Kubeconfig) WithServer(server string) []byte {
	line := regexp.MustCompile(`(\bserver["']?:\s*["']?)` + regexp.QuoteMeta(k.Server) + `(["',}\s]|$)`)
	return line.ReplaceAll(k.Text, []byte("${1}"+server+"${2}"))
}

// content returns what a field holds, inline as KEY-data or in the file that KEY names.
func (k *Kubeconfig) content(fields map[string]any, key string) ([]byte, error) {
	return kubeconfig.Content(k.dir, fields, key)
}
