package etcd

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Seat is a member as the inventory has it.
type Seat struct {
	Host      string   `json:"host"`
	ClientURL string   `json:"client_url"`
	Addresses []string `json:"addresses"` // every address and DNS name of the host
}

// Roster is a cluster as the inventory has it.
type Roster []Seat

// ClientURLs returns where to look for the cluster.
func (r Roster) ClientURLs() []string {
	urls := make([]string, len(r))
	for i, seat := range r {
		urls[i] = seat.ClientURL
	}
	return urls
}

// MismatchError says how etcd's member list differs from the inventory.
type MismatchError struct {
	Unlisted []Member // in etcd, and not in the inventory
	Unjoined []string // the reverse
}

func (e *MismatchError) Error() string {
	var differences []string
	for _, member := range e.Unlisted {
		differences = append(differences, fmt.Sprintf("etcd has the member %s, which the inventory lacks: "+
			"put its host back, or run keelson.kube.etcd_members with -e etcd_members_remove=%x", member, member.ID))
	}
	for _, host := range e.Unjoined {
		differences = append(differences, fmt.Sprintf("%s is no member: run keelson.kube.etcd_members, take it out of "+
			"the group, or set its etcd_access_address to the address that etcd knows it by", host))
	}
	return strings.Join(differences, ". ")
}

// Match returns each host's member, or a [*MismatchError]. A member is known by its URLs, never by its name.
func (r Roster) Match(cluster *Cluster) (map[string]Member, error) {
	members, unclaimed := map[string]Member{}, slices.Clone(cluster.Members)
	// The whole URL comes first, since several members can share one machine.
	for _, fits := range []func(Seat, Member) bool{Seat.hasURLOf, Seat.hasAddressOf} {
		for _, seat := range r {
			i := slices.IndexFunc(unclaimed, func(member Member) bool { return fits(seat, member) })
			if _, seated := members[seat.Host]; !seated && i >= 0 {
				members[seat.Host] = unclaimed[i]
				unclaimed = slices.Delete(unclaimed, i, i+1)
			}
		}
	}
	mismatch := &MismatchError{Unlisted: unclaimed}
	for _, seat := range r {
		if _, seated := members[seat.Host]; !seated {
			mismatch.Unjoined = append(mismatch.Unjoined, seat.Host)
		}
	}
	if len(mismatch.Unlisted)+len(mismatch.Unjoined) > 0 {
		return nil, mismatch
	}
	return members, nil
}

func (s Seat) hasURLOf(member Member) bool { return slices.Contains(member.ClientURLs, s.ClientURL) }

func (s Seat) hasAddressOf(member Member) bool {
	return slices.ContainsFunc(member.PeerURLs, func(peerURL string) bool {
		parsed, err := url.Parse(peerURL)
		if err != nil {
			return false
		}
		host := parsed.Hostname()
		if address, err := netip.ParseAddr(host); err == nil {
			host = address.String()
		}
		return slices.ContainsFunc(s.Addresses, func(own string) bool { return strings.EqualFold(own, host) })
	})
}
