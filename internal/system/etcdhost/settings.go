package etcdhost

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
)

// Settings are a member's, by the names of their environment variables, wherever they were given.
type Settings map[string]string

// The settings that we read.
const (
	Name            = "ETCD_NAME"
	DataDir         = "ETCD_DATA_DIR"
	WALDir          = "ETCD_WAL_DIR"
	PeerURLs        = "ETCD_INITIAL_ADVERTISE_PEER_URLS"
	ClientURLs      = "ETCD_ADVERTISE_CLIENT_URLS"
	ListenPeers     = "ETCD_LISTEN_PEER_URLS"
	ListenClients   = "ETCD_LISTEN_CLIENT_URLS"
	ListenHTTP      = "ETCD_LISTEN_CLIENT_HTTP_URLS"
	InitialCluster  = "ETCD_INITIAL_CLUSTER"
	InitialState    = "ETCD_INITIAL_CLUSTER_STATE"
	CAFile          = "ETCD_TRUSTED_CA_FILE"
	CertFile        = "ETCD_CERT_FILE"
	KeyFile         = "ETCD_KEY_FILE"
	ClientCertFile  = "ETCD_CLIENT_CERT_FILE"
	ClientKeyFile   = "ETCD_CLIENT_KEY_FILE"
	PeerKeyFile     = "ETCD_PEER_KEY_FILE"
	PeerCertFile    = "ETCD_PEER_CERT_FILE"
	ForceNewCluster = "ETCD_FORCE_NEW_CLUSTER"
	ConfigFile      = "ETCD_CONFIG_FILE"
)

// With returns a copy that has these settings too.
func (s Settings) With(others Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, others)
	return merged
}

// Lacks returns those of the wanted settings that have another value here.
func (s Settings) Lacks(wanted Settings) Settings {
	lacking := Settings{}.With(wanted)
	maps.DeleteFunc(lacking, func(name, value string) bool { return s[name] == value })
	return lacking
}

// URLs returns a setting that is a list of URLs.
func (s Settings) URLs(name string) []string {
	return strings.FieldsFunc(s[name], func(r rune) bool { return r == ',' || r == ' ' })
}

var (
	etcdsOwn = lazy.Regexp(`^(ETCD_|ETCDCTL_|GO(GC|MAXPROCS|MEMLIMIT)$)`)
	secret   = lazy.Regexp(`PASSWORD|SECRET|_USER$|(CLUSTER|DISCOVERY)_TOKEN`)
)

// withoutSecrets returns what may leave the host, and the names of the rest.
func (s Settings) withoutSecrets() (open Settings, withheld []string) {
	open = Settings{}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if etcdsOwn().MatchString(name) && !secret().MatchString(name) {
			open[name] = s[name]
		} else if name != "ETCD_INITIAL_CLUSTER_TOKEN" { // no member that joins needs it
			withheld = append(withheld, name)
		}
	}
	return open, withheld
}

// ForcesNewCluster reports whether the member would drop all the others at its next start.
func (s Settings) ForcesNewCluster() bool {
	forces, _ := strconv.ParseBool(s[ForceNewCluster])
	return forces
}

// HTTPPort returns the port on which the member serves HTTP, or zero when that is its client port.
func (s Settings) HTTPPort() (port int) {
	for _, text := range s.URLs(ListenHTTP) {
		if address, err := url.Parse(text); err == nil && (port == 0 || !match.IsLoopback(address.Hostname())) {
			port, _ = strconv.Atoi(address.Port())
		}
	}
	return port
}

// Access signs in with the first of the member's own pairs that is valid for a client, or else with the first.
func (s Settings) Access() (etcd.Access, error) {
	access := etcd.Access{TLS: &tls.Config{}, HTTPPort: s.HTTPPort()}
	for _, files := range [][2]string{{ClientCertFile, ClientKeyFile}, {CertFile, KeyFile}, {PeerCertFile, PeerKeyFile}} {
		if s[files[0]] == "" {
			continue
		}
		pair, err := tls.LoadX509KeyPair(s[files[0]], s[files[1]])
		if err != nil && access.TLS.Certificates == nil {
			return access, fmt.Errorf("cannot use the certificate %s: %w", s[files[0]], err)
		} else if err != nil {
			continue
		}
		uses := pair.Leaf.ExtKeyUsage
		isForClients := len(uses) == 0 || slices.Contains(uses, x509.ExtKeyUsageClientAuth)
		if isForClients || access.TLS.Certificates == nil {
			access.TLS.Certificates = []tls.Certificate{pair}
		}
		if isForClients {
			break
		}
	}
	if s[CAFile] != "" {
		bundle, err := os.ReadFile(s[CAFile])
		if err != nil {
			return access, fmt.Errorf("cannot read etcd's CA: %w", err)
		}
		access.TLS.RootCAs = x509.NewCertPool()
		access.TLS.RootCAs.AppendCertsFromPEM(bundle)
	}
	return access, nil
}
