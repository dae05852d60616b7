package etcdrestore

import (
	"slices"

	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
)

// acceptForeign ends the refusal of a snapshot that these hosts may be unable to serve.
const acceptForeign = "Choose another snapshot or, if you mean this one, add -e etcd_restore_accept_foreign=true"

// whyForeign says why the snapshot is taken for another cluster's. Its CA tells best, since hosts come and go.
func (r *Request) whyForeign() string {
	var authorities []string
	for _, host := range r.ControlPlane {
		authorities = append(authorities, r.Surveys[host].Authorities...)
	}
	switch isOurs := func(key string) bool { return slices.Contains(authorities, key) }; {
	case len(authorities) > 0 && !r.Snapshot.HoldsKubernetes:
		return "it holds no Kubernetes cluster, as when it is of an empty etcd or of etcd-events"
	case len(authorities) > 0 && len(r.Snapshot.Authorities) > 0:
		if slices.ContainsFunc(r.Snapshot.Authorities, isOurs) {
			return ""
		}
		return "its cluster had another CA than the control-plane hosts have"
	case len(r.Snapshot.Peers) == 0 || slices.ContainsFunc(r.Snapshot.Peers, r.isKnown):
		return ""
	}
	return "these hosts know none of its members"
}

func (r *Request) isKnown(peer etcd.Member) bool {
	addresses := match.HostsOf(peer.PeerURLs...)
	return r.isOfInventory(peer) || slices.ContainsFunc(slices.Concat(r.listedPeers(), r.foundingPeers()),
		func(known etcd.Member) bool {
			return known.ID == peer.ID || match.HostsOf(known.PeerURLs...).HasAny(addresses)
		})
}
