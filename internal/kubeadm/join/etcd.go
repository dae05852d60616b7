package join

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/retry"
	"keelson/internal/kubeadm/stacked"
)

// observeEtcd finds this host's place in a stacked etcd. When no member can be reached it plans nothing, and
// kubeadm's own checks stand: api_servers may hold only a balancer, which need not forward etcd's port.
func (j *joiner) observeEtcd(c *cluster, downloaded map[string][]byte) (*stacked.Cluster, stacked.Plan, error) {
	credentials, err := etcdCredentials(filepath.Join(c.config.CertificatesDir, "etcd"), downloaded)
	if err != nil {
		return nil, stacked.Plan{}, fmt.Errorf("this host lacks etcd's certificates: give certificate_key, or place them first: %w", err)
	}
	var hosts []string
	for _, server := range j.Servers {
		// An etcd on this host may be of another cluster.
		if !api.IsLocal(server) && !slices.Contains(hosts, api.Host(server)) {
			hosts = append(hosts, api.Host(server))
		}
	}
	here := stacked.Host{
		Name:        j.Name,
		Address:     j.AdvertiseAddress,
		HasData:     exists(filepath.Join(c.config.Etcd.Local.DataDir, "member")),
		HasManifest: exists(j.Layout.manifest("etcd")),
		Running:     stacked.Running(j.AdvertiseAddress, c.config.Etcd.Local.DataDir),
		MayRemove:   j.RemoveStaleMember,
		SkipsHealth: j.skips("check-etcd"),
	}
	etcd, err := stacked.Open(hosts, credentials)
	if err != nil && (here.HasData || here.HasManifest) {
		return nil, stacked.Plan{}, retry.Transientf("this host has etcd files, and no member can be asked about them: list the control-plane hosts in api_servers: %s", err.Error())
	} else if err != nil {
		j.warnf("No etcd member could be reached, so stale members were not looked for: %s", err)
		return nil, stacked.Plan{}, nil
	}
	plan, err := stacked.Decide(etcd.Members, here)
	return etcd, plan, err
}

func etcdCredentials(dir string, downloaded map[string][]byte) (api.Credentials, error) {
	read := func(name string) []byte {
		if content, ok := downloaded[filepath.Join(dir, name)]; ok {
			return content
		}
		content, _ := os.ReadFile(filepath.Join(dir, name)) // a missing file fails below, as a pair
		return content
	}
	credentials := api.Credentials{CAs: api.ParseCertificates(read("ca.crt"))}
	if ca, err := tls.X509KeyPair(read("ca.crt"), read("ca.key")); err == nil {
		credentials.Certificate, err = stacked.ClientCertificate(ca)
		return credentials, err
	}
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, "healthcheck-client.crt"), filepath.Join(dir, "healthcheck-client.key"))
	credentials.Certificate = &pair
	return credentials, err
}
