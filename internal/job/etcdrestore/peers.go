package etcdrestore

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/parallel"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// Outsider is a peer that the inventory lacks. While such peers run, they may go on as a second cluster.
type Outsider struct {
	Address string
	Names   []string
	URLs    []string
	IsOff   bool // by the user's word, or since it is the old address of a member that has moved
}

func (o Outsider) String() string {
	if len(o.Names) == 0 {
		return o.Address
	}
	return o.Names[0] + " at " + o.Address
}

// listedPeers returns the members' own lists, as they run or as their data has them, also from before a restore.
func (r *Request) listedPeers() (peers []etcd.Member) {
	for _, host := range r.Members {
		if peers = append(peers, r.Surveys[host.Name].Peers...); host.View == nil {
			continue
		}
		for _, member := range host.View.Members {
			peers = append(peers, member.Listed)
		}
	}
	return peers
}

// foundingPeers returns those that the members' settings name. Settings give no ID.
func (r *Request) foundingPeers() (peers []etcd.Member) {
	for _, host := range r.Members {
		for _, item := range host.Settings.URLs(etcdhost.InitialCluster) {
			if name, link, isPair := strings.Cut(item, "="); isPair {
				peers = append(peers, etcd.Member{Name: name, PeerURLs: []string{link}})
			}
		}
	}
	return peers
}

func (r *Request) isOfInventory(peer etcd.Member) bool {
	return slices.ContainsFunc(r.Members, func(host etcdhost.Host) bool {
		own := match.HostsOf(host.Readdressed().URLs(etcdhost.PeerURLs)...)
		return host.IsAt(peer.PeerURLs) || own.HasAny(match.HostsOf(peer.PeerURLs...))
	})
}

// outsiders returns every peer that any source names and the inventory lacks, by address.
func (r *Request) outsiders(ofSnapshot []etcd.Member) (found []Outsider) {
	for _, peer := range slices.Concat(r.listedPeers(), ofSnapshot, r.foundingPeers()) {
		if len(peer.PeerURLs) == 0 || r.isOfInventory(peer) || r.Unrelated.HasAny(match.HostsOf(peer.PeerURLs...)) {
			continue
		}
		address := match.HostOf(peer.PeerURLs[0])
		at := slices.IndexFunc(found, func(known Outsider) bool { return known.Address == address })
		if at < 0 {
			at, found = len(found), append(found, Outsider{Address: address})
		}
		outsider := &found[at]
		if peer.Name != "" {
			outsider.Names = append(outsider.Names, peer.Name)
		}
		for _, link := range slices.Concat(peer.PeerURLs, peer.ClientURLs) {
			// Each host has a loopback address, and its own member is there.
			if etcdhost.IsParticular(match.HostOf(link)) && !slices.Contains(outsider.URLs, link) {
				outsider.URLs = append(outsider.URLs, link)
			}
		}
		hasMoved := func(host etcdhost.Host) bool { return peer.ID != 0 && host.Data.MemberID == peer.ID }
		outsider.IsOff = outsider.IsOff || r.Off.Has(address) || peer.Name != "" && slices.Contains(r.Off, peer.Name) ||
			slices.ContainsFunc(r.Members, hasMoved)
	}
	return found
}

// checkStopped returns nil when each outsider's ports are closed, or it is silent and said to be off.
func checkStopped(outsiders []Outsider) error {
	answers := parallel.Ask(outsiders, func(o Outsider) []error { return parallel.Ask(o.URLs, etcdhost.Knock) })
	var running, silent, off []string
	for i, outsider := range outsiders {
		switch {
		case slices.Contains(answers[i], nil):
			running = append(running, outsider.String())
		case outsider.IsOff:
			off = append(off, outsider.Address)
		case slices.ContainsFunc(answers[i], func(err error) bool { return !etcd.NothingListens(err) }):
			silent, off = append(silent, outsider.String()), append(off, outsider.Address)
		}
	}
	if len(running) > 0 {
		return fmt.Errorf("the inventory lacks these members, and they run, so they would go on as a second cluster: %s. "+
			"Stop them, or put their hosts back. If no client of this cluster goes to such an address any more, list it in "+
			"etcd_restore_unrelated", strings.Join(running, ", "))
	} else if len(silent) > 0 {
		return fmt.Errorf("the inventory lacks these members, and they do not answer: %s. If they are only cut off, they "+
			"may go on as a second cluster. Make sure that they are off and stay so, and add -e etcd_restore_off=%s",
			strings.Join(silent, ", "), strings.Join(off, ","))
	}
	return nil
}
