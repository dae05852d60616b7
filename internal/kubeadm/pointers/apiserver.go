// Package pointers reads where a cluster's parts look for each other: the API servers for etcd, and
// kubeconfigs, ConfigMaps and kubespray's local proxy for the API servers. It changes nothing.
package pointers

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"

	"keelson/internal/staticpod"
)

// The flags of kube-apiserver that name etcd's members.
const (
	ServersFlag   = "etcd-servers"
	OverridesFlag = "etcd-servers-overrides"
)

// APIServer is what kube-apiserver's manifest says.
type APIServer struct {
	Address, Port string // the address that it advertises
	ReadyURL      string
	EtcdServers   []string
	Overrides     Overrides
	EtcdFiles     EtcdFiles
}

// ReadAPIServer reads a manifest. The error for a host that has none wraps [os.ErrNotExist].
func ReadAPIServer(manifest string) (*APIServer, error) {
	pod, err := staticpod.Open(manifest)
	if err != nil {
		return nil, err
	}
	return &APIServer{
		Address:     pod.Flag("advertise-address"),
		Port:        cmp.Or(pod.Flag("secure-port"), "6443"),
		ReadyURL:    pod.ReadyURL,
		EtcdServers: SplitServers(pod.Flag(ServersFlag)),
		Overrides:   ParseOverrides(pod.Flag(OverridesFlag)),
		EtcdFiles:   EtcdFiles{pod.Flag("etcd-cafile"), pod.Flag("etcd-certfile"), pod.Flag("etcd-keyfile")},
	}, nil
}

// EtcdFiles are the files with which an API server signs in to etcd.
type EtcdFiles struct{ CA, Certificate, Key string }

// TLS loads the files. It returns nil for an API server that names none, as with an etcd that speaks plain HTTP.
func (f EtcdFiles) TLS() (*tls.Config, error) {
	if f == (EtcdFiles{}) {
		return nil, nil
	}
	bundle, err := os.ReadFile(f.CA)
	if err != nil {
		return nil, fmt.Errorf("cannot use the API server's --etcd-cafile: %w", err)
	}
	pair, err := tls.LoadX509KeyPair(f.Certificate, f.Key)
	if err != nil {
		return nil, fmt.Errorf("cannot use the API server's etcd certificate %s: %w", f.Certificate, err)
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM(bundle)
	return config, nil
}

// SplitServers reads the value of [ServersFlag].
func SplitServers(value string) []string { return split(value, ',') }

func split(text string, separator rune) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == separator || r == ' ' })
}

// Override sends one resource to an etcd of its own.
type Override struct {
	Resource string // GROUP/RESOURCE
	Servers  []string
}

// IsForEvents reports whether the resource is the one that kubespray keeps in etcd-events.
func (o Override) IsForEvents() bool { return strings.HasSuffix(o.Resource, "/events") }

// Overrides is the value of [OverridesFlag].
type Overrides []Override

// ParseOverrides reads a text such as "/events#https://a:2383;https://b:2383".
func ParseOverrides(value string) (overrides Overrides) {
	for _, item := range split(value, ',') {
		resource, servers, _ := strings.Cut(item, "#")
		overrides = append(overrides, Override{resource, split(servers, ';')})
	}
	return overrides
}

// EventServers returns the members of etcd-events, or nothing when events are not kept apart.
func (o Overrides) EventServers() []string {
	for _, override := range o {
		if override.IsForEvents() {
			return override.Servers
		}
	}
	return nil
}

func (o Overrides) String() string {
	var items []string
	for _, override := range o {
		items = append(items, override.Resource+"#"+strings.Join(override.Servers, ";"))
	}
	return strings.Join(items, ",")
}
