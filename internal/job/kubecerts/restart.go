package kubecerts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcd/rolling"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/staticpod"
)

// quorumPatience lets a member come back that an earlier run has just restarted.
const quorumPatience = 20 * time.Second

// PutOffError says that etcd serves its new certificate, and could not be restarted without a risk to the quorum.
type PutOffError struct{ Cause error }

func (e *PutOffError) Error() string {
	return "etcd serves its new certificate, but was not restarted: mend the cluster, and run again. " + e.Cause.Error()
}

// Restart replaces one pod's process, and returns once the new one is healthy and serves the certificate on disk.
func (h ControlPlaneHost) Restart(ctx context.Context, name string, peers staticpod.Peers, limit time.Duration) error {
	pod, err := h.clearToRestart(ctx, name, peers, limit)
	if err != nil {
		return err
	}
	return h.replace(ctx, pod, limit)
}

// RestartEtcdAndAPIServer restarts the member while the API server is away. In turn they would take four times as long:
// etcd waits for that server's watches, and kubelet starts no new etcd until its request to that server has timed out.
func (h ControlPlaneHost) RestartEtcdAndAPIServer(ctx context.Context, peers staticpod.Peers, limit time.Duration,
) error {
	member, err := h.clearToRestart(ctx, Etcd, peers, limit)
	if err != nil {
		return err
	}
	server, err := h.openPod(APIServer)
	if err != nil {
		return err
	}
	server.Meanwhile = func() error {
		if err := h.mayRestartEtcd(ctx, member, limit); err != nil { // the server may have taken long to stop
			return fmt.Errorf("etcd was not restarted: mend the cluster, and run again: %w", err)
		}
		return h.replace(ctx, member, limit)
	}
	return h.replace(ctx, server, limit)
}

// clearToRestart returns a pod once the cluster can do without it.
func (h ControlPlaneHost) clearToRestart(ctx context.Context, name string, peers staticpod.Peers, limit time.Duration,
) (*staticpod.Pod, error) {
	pod, err := h.openPod(name)
	if err != nil {
		return nil, err
	}
	if err := h.checkKubelet(ctx, name); err != nil {
		return nil, err
	}
	// A stacked member takes its host's API server down with it.
	if name == Etcd || name == APIServer {
		if err := h.awaitPeers(ctx, peers, limit); err != nil {
			return nil, fmt.Errorf("%s was not restarted, since another API server is not ready: "+
				"mend that, and run again: %w", name, err)
		}
	}
	if name == Etcd {
		if err := h.mayRestartEtcd(ctx, pod, limit); err != nil {
			if h.checkServed(ctx, pod) == nil { // etcd reads its pair at each handshake
				return nil, &PutOffError{err}
			}
			return nil, fmt.Errorf("etcd was not restarted: mend the cluster, and run again: %w", err)
		}
	}
	return pod, pod.CheckSole()
}

func (h ControlPlaneHost) replace(ctx context.Context, pod *staticpod.Pod, limit time.Duration) error {
	return pod.Replace(ctx, limit, func() error {
		if err := h.checkHealthy(ctx, pod); err != nil {
			return err
		}
		return h.checkServed(ctx, pod)
	})
}

// Wake starts a stacked member that has crashed, without the minutes for which kubelet would hold it back.
// It does not wait for health, which takes the other members.
func (h ControlPlaneHost) Wake(ctx context.Context, limit time.Duration) error {
	pod, err := h.openPod(Etcd)
	if err != nil {
		return err
	}
	if _, isRunning := pod.StartedAt(); isRunning {
		return nil
	}
	if err := h.checkKubelet(ctx, Etcd); err != nil {
		return err
	}
	return pod.Replace(ctx, limit, func() error { return nil })
}

// CheckReady returns nil when this host's API server is ready.
func (h ControlPlaneHost) CheckReady(ctx context.Context) error {
	server, err := staticpod.Open(h.Layout.Manifest(APIServer))
	if err != nil {
		return err
	}
	return server.CheckReady(ctx, server.ReadyURL)
}

func (h ControlPlaneHost) checkKubelet(ctx context.Context, pod string) error {
	if isRunning, err := h.Services.IsRunning(ctx, "kubelet"); err == nil && !isRunning {
		return fmt.Errorf("%s was not restarted, since kubelet is not running: "+
			"see `journalctl -u kubelet`, start it, and run again", pod)
	}
	return nil
}

func (h ControlPlaneHost) awaitPeers(ctx context.Context, peers staticpod.Peers, limit time.Duration) error {
	server, err := staticpod.Open(h.Layout.Manifest(APIServer))
	if err != nil {
		return err
	}
	server.Clock = h.Clock
	return server.AwaitPeers(ctx, peers, limit)
}

// etcdAccess reads the files anew, since they have just been renewed.
func (h ControlPlaneHost) etcdAccess(pod *staticpod.Pod) (access etcd.Access, ownURL string, err error) {
	server, err := pointers.ReadAPIServer(h.Layout.Manifest(APIServer))
	if err != nil {
		return access, "", err
	}
	config, err := server.EtcdFiles.TLS()
	return etcd.Access{TLS: config}, cmp.Or(etcdSettings(pod).URLs(etcdhost.ClientURLs)...), err
}

// mayRestartEtcd applies the quorum rules to etcd's own member list, whatever the inventory says.
func (h ControlPlaneHost) mayRestartEtcd(ctx context.Context, pod *staticpod.Pod, limit time.Duration) error {
	access, ownURL, err := h.etcdAccess(pod)
	if err != nil {
		return err
	}
	// A member that has started since the certificates expired answers nothing until it has found the others again.
	var members []etcd.Member
	err = clock.Await(ctx, h.Clock, limit, func() (err error) {
		if members, err = access.At(ownURL).LastKnownMembers(ctx); errors.Is(err, syscall.ECONNREFUSED) {
			return nil // it is down already
		}
		return err
	})
	if len(members) == 0 {
		return err
	}
	guard, own := rolling.Guard{Access: access, Clock: h.Clock}, ""
	for _, member := range members {
		listed := rolling.Member{Name: member.String(), Addresses: match.HostsOf(member.PeerURLs...)}
		if slices.Contains(member.ClientURLs, ownURL) {
			listed.ClientURL, own = ownURL, listed.Name
		} else if len(member.ClientURLs) > 0 {
			listed.ClientURL = member.ClientURLs[0]
		}
		guard.Roster = append(guard.Roster, listed)
	}
	if own == "" {
		return fmt.Errorf("etcd lists no member at %s", ownURL)
	}
	return clock.Await(ctx, h.Clock, quorumPatience, func() error { return guard.MayRestart(ctx, own) })
}

func (h ControlPlaneHost) checkHealthy(ctx context.Context, pod *staticpod.Pod) error {
	switch pod.Name {
	case Etcd:
		access, ownURL, err := h.etcdAccess(pod)
		if err != nil {
			return err
		}
		return access.At(ownURL).Voting(ctx)
	case APIServer:
		return h.CheckReady(ctx)
	case ControllerManager, Scheduler:
		return CheckComponent(ctx, pod)
	}
	return nil
}

// CheckComponent returns nil when the controller manager or the scheduler says that it is healthy.
func CheckComponent(ctx context.Context, pod *staticpod.Pod) error {
	address := pod.Flag("bind-address")
	if address == "" || net.ParseIP(address).IsUnspecified() {
		address = "localhost"
	}
	port := cmp.Or(pod.Flag("secure-port"), map[string]string{ControllerManager: "10257", Scheduler: "10259"}[pod.Name])
	return pod.CheckReady(ctx, "https://"+net.JoinHostPort(address, port)+"/healthz")
}
