package kube

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"
)

// ErrNoCertificate means that a kubeconfig's user signs in some other way.
var ErrNoCertificate = errors.New("it names no client certificate")

// ErrNoCA means that a kubeconfig has a server, and nothing by which to tell whose it is.
var ErrNoCA = errors.New("it names a server, and no CA certificate that can be read")

// Kubeconfig is the current context of a kubeconfig file.
type Kubeconfig struct {
	Text   []byte
	Server string
	CAs    []*x509.Certificate

	dir  string
	user map[string]any
}

// errNotKubeconfig stands for the parser's own message, which can quote a key from the file.
var errNotKubeconfig = errors.New("it is not a kubeconfig in valid YAML")

type kubeconfigFile struct {
	Clusters, Contexts, Users []named
	Current                   string `yaml:"current-context"`
}

type named struct {
	Name                   string
	Cluster, Context, User map[string]any
}

// pick returns the entry of that name, or the first: cluster-info has one nameless cluster and no context.
func pick(entries []named, name any) named {
	if len(entries) == 0 {
		return named{}
	}
	return entries[max(0, slices.IndexFunc(entries, func(entry named) bool { return entry.Name == name }))]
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
	var file kubeconfigFile
	if yaml.Unmarshal(text, &file) != nil {
		return nil, errNotKubeconfig
	}
	current := pick(file.Contexts, file.Current).Context
	cluster := pick(file.Clusters, current["cluster"]).Cluster
	config := &Kubeconfig{Text: text, dir: dir, user: pick(file.Users, current["user"]).User}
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
	if inline, _ := fields[key+"-data"].(string); inline != "" {
		return base64.StdEncoding.DecodeString(inline)
	}
	path, _ := fields[key].(string)
	if path == "" {
		return nil, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(k.dir, path)
	}
	return os.ReadFile(path)
}
