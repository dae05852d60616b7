package stacked

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"keelson/internal/base/retry"
	"keelson/internal/system/etcd"
)

// kubeadm has no setting for either port.
const clientPort, peerPort = "2379", "2380"

// Network is how a host finds etcd members.
type Network interface {
	// Survey is [etcd.Access.Survey].
	Survey(ctx context.Context, access etcd.Access, clientURLs []string) (*etcd.Cluster, error)
	// IsRunningHere reports whether an etcd uses this host's data directory or its peer port.
	IsRunningHere(address, dataDir string) bool
}

// RealNetwork is the real [Network].
type RealNetwork struct{}

// Survey implements [Network].
func (RealNetwork) Survey(ctx context.Context, access etcd.Access, clientURLs []string) (*etcd.Cluster, error) {
	return access.Survey(ctx, clientURLs)
}

// IsRunningHere implements [Network].
func (RealNetwork) IsRunningHere(address, dataDir string) bool {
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

// Members are the members of a stacked etcd. Each call asks them anew.
type Members struct {
	Network Network
	Hosts   []string // where members may be
	TLS     *tls.Config
}

// Survey returns the live member list.
func (m Members) Survey(ctx context.Context) (*etcd.Cluster, error) {
	var urls []string
	for _, host := range m.Hosts {
		urls = append(urls, "https://"+net.JoinHostPort(host, clientPort))
	}
	return m.Network.Survey(ctx, etcd.Access{TLS: m.TLS}, urls)
}

// Remove removes a member that is dead, if the member list at this moment says that it is safe.
// etcd refuses for a few seconds after any member reconnects, so a retry can pass.
func (m Members) Remove(ctx context.Context, member etcd.Member) error {
	cluster, err := m.Survey(ctx)
	if err != nil {
		return retry.Transientf("cannot count the quorum, so the etcd member %s was not removed: %w", member, err)
	}
	listed, isListed := cluster.Find(member.ID)
	if !isListed {
		return nil
	}
	if err := checkRemovable(cluster, listed); err != nil {
		return err
	}
	if err := cluster.Through.RemoveMember(ctx, member.ID); err != nil {
		return retry.Transientf("cannot remove the etcd member %s: %w", member, err)
	}
	return nil
}

// Promote makes a learner a voting member. etcd refuses until it has caught up, so a retry can pass.
func (m Members) Promote(ctx context.Context, learner etcd.Member) error {
	cluster, err := m.Survey(ctx)
	if err != nil {
		return retry.Transient(err)
	}
	// An earlier try may have gone through, though its answer was lost.
	if listed, isListed := cluster.Find(learner.ID); isListed && !listed.IsLearner {
		return nil
	}
	return retry.Transient(cluster.Through.PromoteMember(ctx, learner.ID))
}
