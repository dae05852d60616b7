package match

import (
	"slices"
	"strconv"

	"keelson/internal/base/lazy"
	"keelson/internal/system/etcd"
)

var reachable = lazy.Regexp(`^[\w:][\w.:-]*$`)

// PeerAddress returns where a member's peers look for it, or nothing when that is no plain name or address.
func PeerAddress(member etcd.Member) string {
	if len(member.PeerURLs) > 0 && reachable().MatchString(HostOf(member.PeerURLs[0])) {
		return HostOf(member.PeerURLs[0])
	}
	return ""
}

// WordsFor returns the words by which a user may mean a member: its name, its ID and its addresses.
func WordsFor(member etcd.Member) []string {
	words := slices.Concat([]string{member.Name, strconv.FormatUint(member.ID, 16)}, HostsOf(member.PeerURLs...))
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// SoleWordFor returns a word that means this member alone, also once its host has left the inventory. An address
// comes before the ID, since it means that host's member of etcd-events too.
func SoleWordFor(member etcd.Member, all []etcd.Member) string {
	address := PeerAddress(member)
	isShared := slices.ContainsFunc(all, func(other etcd.Member) bool {
		return other.ID != member.ID && slices.Contains(WordsFor(other), address)
	})
	if address == "" || isShared {
		return strconv.FormatUint(member.ID, 16)
	}
	return address
}
