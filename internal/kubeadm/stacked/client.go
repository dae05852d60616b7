package stacked

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/retry"
)

// kubeadm has no setting for either port.
const clientPort, peerPort = "2379", "2380"

// Cluster is a stacked etcd, seen through one member's JSON gateway.
type Cluster struct {
	Members []Member
	client  *api.Client
}

// Open lists the members through any of the hosts, and finds out which of them answer.
func Open(hosts []string, credentials api.Credentials) (*Cluster, error) {
	cluster, err := retry.First(hosts, func(ctx context.Context, host string) (*Cluster, error) {
		var list struct{ Members []Member }
		client := api.New("https://"+net.JoinHostPort(host, clientPort), credentials)
		// A linearizable list needs a quorum, so a cut-off member cannot give an old one.
		err := client.Do(ctx, http.MethodPost, "/v3/cluster/member/list", map[string]bool{"linearizable": true}, &list)
		return &Cluster{list.Members, client}, err
	})
	if err != nil {
		return nil, err
	}
	var probes sync.WaitGroup
	for i, member := range cluster.Members {
		probes.Go(func() {
			_, err := retry.First(member.ClientURLs, func(ctx context.Context, url string) (struct{}, error) {
				return struct{}{}, api.New(url, credentials).Get(ctx, "/version", nil)
			})
			cluster.Members[i].Answers = err == nil
			cluster.Members[i].Local = slices.ContainsFunc(member.PeerURLs, api.IsLocal)
		})
	}
	probes.Wait()
	return cluster, nil
}

// Remove removes a member. etcd refuses for a few seconds after any member reconnects, so a retry can pass.
func (c *Cluster) Remove(member Member) error {
	if err := c.change("remove", member); err != nil {
		return fmt.Errorf("cannot remove the etcd member %s: %w", member, err)
	}
	return nil
}

// Promote makes a learner a voting member. etcd refuses until it has caught up.
func (c *Cluster) Promote(member Member, timeout time.Duration) error {
	return retry.For(timeout, fmt.Sprintf("the etcd learner %s to catch up", member), func() error {
		return retry.Transient(c.change("promote", member))
	})
}

func (c *Cluster) change(verb string, member Member) error {
	request := map[string]string{"ID": strconv.FormatUint(member.ID, 10)}
	return c.client.Do(context.Background(), http.MethodPost, "/v3/cluster/member/"+verb, request, nil)
}

// Running reports whether an etcd holds the lock on the data, or something accepts connections on the peer port.
func Running(address, dataDir string) bool {
	if database, err := os.Open(filepath.Join(dataDir, "member/snap/db")); err == nil {
		defer database.Close()
		if errors.Is(unix.Flock(int(database.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return true
		}
	}
	connection, err := net.DialTimeout("tcp", net.JoinHostPort(address, peerPort), time.Second)
	if err == nil {
		connection.Close()
	}
	return err == nil
}

// ClientCertificate issues a certificate, in memory only, for a host that has etcd's CA and no certificate yet.
func ClientCertificate(ca tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "keelson-join"},
		NotBefore:   time.Now().Add(-time.Hour), // the members' clocks may differ
		NotAfter:    time.Now().Add(time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Leaf, key.Public(), ca.PrivateKey)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
