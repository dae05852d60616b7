// Package pointers reads where a cluster's parts look for each other: the API servers for etcd, and
// kubeconfigs, ConfigMaps and kubespray's local proxy for the API servers. It changes nothing.
package pointers

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"slices"
	"strings"

	"keelson/internal/system/staticpod"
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
	return Of(pod)
}

// Of reads a pod's flags.
func Of(pod *staticpod.APIServer) (server *APIServer, err error) {
	server = &APIServer{
		Address:     pod.Flag("advertise-address"),
		Port:        cmp.Or(pod.Flag("secure-port"), "6443"),
		ReadyURL:    pod.ReadyURL,
		EtcdServers: pod.Flags.List(ServersFlag),
		EtcdFiles:   EtcdFiles{pod.File("etcd-cafile"), pod.File("etcd-certfile"), pod.File("etcd-keyfile")},
	}
	if server.Overrides, err = ParseOverrides(pod.Flags.List(OverridesFlag)); err != nil {
		return nil, fmt.Errorf("%s: %w", pod.Source, err)
	}
	return server, nil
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

// Override sends one resource to an etcd of its own.
type Override struct {
	Resource string // GROUP/RESOURCE
	Servers  []string
}

// IsForEvents reports whether the resource is the one that kubespray keeps in etcd-events.
func (o Override) IsForEvents() bool { return strings.HasSuffix(o.Resource, "/events") }

// Overrides is the value of [OverridesFlag].
type Overrides []Override

// ParseOverrides reads items such as "/events#https://a:2383;https://b:2383", as strictly as the API server does.
func ParseOverrides(items []string) (overrides Overrides, err error) {
	for i, item := range items {
		resource, list, _ := strings.Cut(item, "#")
		servers := strings.Split(list, ";")
		if strings.Count(resource, "/") != 1 || strings.HasSuffix(resource, "/") || strings.Contains(list, "#") ||
			slices.Contains(servers, "") {
			return nil, fmt.Errorf("item %d of --%s is not GROUP/RESOURCE#URL;URL, so the API server refuses it: "+
				"correct it, with semicolons between the URLs", i+1, OverridesFlag)
		}
		overrides = append(overrides, Override{resource, servers})
	}
	return overrides, nil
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
