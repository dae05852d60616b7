package join

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/kubeadm/stacked"
)

// surveyEtcd finds this host's place in a stacked etcd. When no member can be reached it plans nothing, and
// kubeadm's own checks stand: api_servers may hold only a balancer, which need not forward etcd's port.
func (a *attempt) surveyEtcd(ctx context.Context) error {
	a.etcdPlan = stacked.Plan{}
	config, err := a.etcdTLS()
	if err != nil {
		return fmt.Errorf("this host lacks etcd's certificates: give certificate_key, or place them first: %w", err)
	}
	settings := a.cluster.config.Etcd.Local
	a.members = stacked.Members{
		Network: a.Etcd,
		Hosts:   otherHosts(a.Servers),
		TLS:     config,
	}
	here := stacked.Joiner{
		Name:        a.Name,
		Address:     a.AdvertiseAddress,
		HasData:     exists(filepath.Join(settings.DataDir, "member")),
		HasManifest: exists(a.Layout.Manifest("etcd")),
		Running:     a.Etcd.IsRunningHere(a.AdvertiseAddress, settings.DataDir),
		MayRemove:   a.RemoveStaleMember,
		SkipsHealth: a.skips(kubeadm.PhaseCheckEtcd),
	}
	live, err := a.members.Survey(ctx)
	if err != nil && (here.HasData || here.HasManifest) {
		return retry.Transientf("this host has etcd files, and no member can be asked about them: "+
			"list the control-plane hosts in api_servers: %w", err)
	} else if err != nil {
		a.warnf("No etcd member could be reached, so stale members were not looked for: %s", err)
		return nil
	}
	if a.etcdPlan, err = stacked.Decide(live, here); err != nil || a.etcdPlan.Own != nil {
		return err
	}
	return cmp.Or(live.CheckTakesWrites(), live.CompareData(ctx).Err())
}

// otherHosts leaves out this host, whose etcd may be of another cluster.
func otherHosts(servers []string) (hosts []string) {
	for _, server := range servers {
		if !kube.IsLocal(server) && !slices.Contains(hosts, kube.Host(server)) {
			hosts = append(hosts, kube.Host(server))
		}
	}
	return hosts
}

func (a *attempt) removeMember(ctx context.Context) error {
	member := *a.plan.RemoveMember
	return a.change(fmt.Sprint("remove the stale etcd member ", member), func() error {
		return a.members.Remove(ctx, member)
	})
}

func (a *attempt) promoteMember(ctx context.Context) error {
	member := *a.plan.Promote
	return a.change(fmt.Sprint("promote the etcd member ", member), func() error {
		wait := a.wait(a.APITimeout, fmt.Sprintf("the etcd learner %s to catch up", member))
		return wait.Until(ctx, func() error { return a.members.Promote(ctx, member) })
	})
}

// etcdTLS signs in with a certificate made for the occasion or, where etcd's CA has no key, with the host's own.
func (a *attempt) etcdTLS() (*tls.Config, error) {
	dir := filepath.Join(a.cluster.config.CertificatesDir, "etcd")
	caCert := a.shared.read(filepath.Join(dir, "ca.crt"))
	var pair tls.Certificate
	ca, err := tls.X509KeyPair(caCert, a.shared.read(filepath.Join(dir, "ca.key")))
	if err == nil {
		pair, err = issueClientPair(ca, a.Clock.Now())
	} else {
		stem := filepath.Join(dir, "healthcheck-client")
		pair, err = tls.LoadX509KeyPair(stem+".crt", stem+".key")
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM(caCert)
	return config, err
}

// issueClientPair makes a pair that lives only in memory.
func issueClientPair(ca tls.Certificate, now time.Time) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "keelson-join"},
		NotBefore:   now.Add(-time.Hour), // the members' clocks may differ
		NotAfter:    now.Add(time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
