package etcdhost

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
)

// Host is a host of the inventory's etcd group: what the inventory wants of it, and what it has.
type Host struct {
	Name   string
	Silent string // why it could not be observed, if it could not
	IsLost bool   // it was not even reached
	Observation
	Wanted Wanted
}

// Wanted is a member as the inventory has it. Ports and schemes are left to the member's own settings.
type Wanted struct {
	Bind, Access, Client string   // the address that it listens on, and those that peers and clients use
	Names                []string // every address and name of the host
	// Stated is false when the addresses are only those of the default route, which etcd need not use.
	Stated     bool
	MemberName string // the user's own, if any
}

// IsAt reports whether any of the URLs leads to this host, by the inventory.
func (h Host) IsAt(links []string) bool {
	return match.HostsOf(links...).HasAny(h.Wanted.Names)
}

// ForMatch returns the signs by which the host's member is known.
func (h Host) ForMatch() match.Signs {
	signs := match.Signs{
		Name: h.Name, Addresses: h.Wanted.Names, MemberID: h.Data.MemberID, URLs: h.Readdressed().URLs(PeerURLs),
	}
	if h.Status != nil {
		signs.MemberID = h.Status.MemberID
	}
	// Settings that were copied from another host name that host's certificate.
	if !h.Data.HoldsAnything && strings.Contains(h.Settings[CertFile], h.Name) {
		signs.Former = etcd.Member{Name: h.Settings[Name], PeerURLs: h.Settings.URLs(PeerURLs)}
	}
	return signs
}

// HasLeft reports whether these advertised URLs are of an address that the host no longer has, or is not to use.
// A DNS name follows its host by itself.
func (h Host) HasLeft(links []string) bool {
	if len(links) == 0 || h.IsAt(links) || h.Wanted.Access == "" {
		return false
	}
	return !slices.ContainsFunc(links, func(link string) bool {
		host := match.HostOf(link)
		stillServes := !h.Wanted.Stated && (slices.Contains(h.Addresses, host) || h.Votes())
		return net.ParseIP(host) == nil || !IsParticular(host) || stillServes
	})
}

// AtNewAddress returns advertised URLs with the address that the inventory wants.
func (h Host) AtNewAddress(links []string) []string {
	return replaceHosts(links, h.Wanted.Access, IsParticular)
}

// Readdressed returns the host's own settings, with the inventory's addresses in place of any that it has left.
func (h Host) Readdressed() Settings {
	var left []string
	if h.HasLeft(h.Settings.URLs(PeerURLs)) {
		for _, link := range slices.Concat(h.Settings.URLs(PeerURLs), h.Settings.URLs(ClientURLs)) {
			left = append(left, match.HostOf(link))
		}
	}
	hasLeft := func(host string) bool {
		return slices.Contains(left, host) && net.ParseIP(host) != nil && !slices.Contains(h.Wanted.Names, host)
	}
	cannotBind := func(host string) bool {
		return net.ParseIP(host) != nil && !slices.Contains(h.Addresses, host) && (len(left) > 0 || h.Status == nil)
	}
	return h.Wanted.moveInto(h.Settings, hasLeft, func(host string) bool { return hasLeft(host) || cannotBind(host) })
}

// SettingsLike returns settings for a host that has none, made from another member's.
func (h Host) SettingsLike(model Host, memberName string) Settings {
	every := func(string) bool { return true }
	settings := h.Wanted.moveInto(model.Settings, every, every)
	for name, value := range settings {
		switch dir, file := filepath.Split(value); {
		case value == model.Settings[Name] && (name == Name || strings.HasSuffix(name, "_INSTANCE_ID")):
			settings[name] = memberName
		case filepath.IsAbs(value):
			// The files of keelson.kube.etcd_certs and of kubespray are KIND-HOST.pem and KIND-HOST-key.pem.
			for _, ending := range []string{".pem", "-key.pem"} {
				if kind, found := strings.CutSuffix(file, "-"+model.Name+ending); found {
					settings[name] = dir + kind + "-" + h.Name + ending
				}
			}
		}
	}
	delete(settings, ForceNewCluster)
	return settings.With(Settings{Name: memberName, InitialCluster: "", InitialState: "existing"})
}

// NewMemberName returns the name for a host that has no settings. It never comes from a position in the group.
func (h Host) NewMemberName(unit string) string {
	return cmp.Or(h.Wanted.MemberName, h.Name) + strings.TrimPrefix(unit, "etcd")
}

// moveInto puts the wanted addresses in place of those that are picked, in advertised URLs and in listeners.
func (w Wanted) moveInto(settings Settings, advertised, listener func(host string) bool) Settings {
	moved := settings.With(nil)
	for name := range settings {
		address, picked := w.Client, advertised
		switch {
		case name == PeerURLs:
			address = w.Access
		case strings.HasPrefix(name, "ETCD_LISTEN_") && strings.HasSuffix(name, "_URLS"):
			address, picked = w.Bind, listener
		case name != ClientURLs && (name != "ETCDCTL_ENDPOINTS" || len(settings.URLs(name)) > 1):
			continue
		}
		links := replaceHosts(settings.URLs(name), address, func(host string) bool {
			return address != "" && IsParticular(host) && picked(host)
		})
		if !slices.Equal(links, settings.URLs(name)) {
			moved[name] = strings.Join(links, ",")
		}
	}
	return moved
}

func replaceHosts(links []string, address string, picked func(host string) bool) (replaced []string) {
	for _, link := range links {
		if picked(match.HostOf(link)) {
			link = WithHost(link, address)
		}
		if !slices.Contains(replaced, link) {
			replaced = append(replaced, link)
		}
	}
	return replaced
}

// InitialClusterOf returns the value of [InitialCluster]. Only the first peer's name matters to the member that
// reads it, so any other that is empty or taken gets a number: etcd would take two of one name for one member.
func InitialClusterOf(peers []etcd.Member) string {
	var names, items []string
	for i, peer := range peers {
		if peer.Name == "" || slices.Contains(names, peer.Name) || strings.ContainsAny(peer.Name, ",=&;%+ ") {
			peer.Name = fmt.Sprint("keelson-peer-", i)
		}
		names = append(names, peer.Name)
		for _, link := range peer.PeerURLs {
			items = append(items, peer.Name+"="+link)
		}
	}
	slices.Sort(items)
	return strings.Join(items, ",")
}
