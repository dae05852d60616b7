package repoint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/parallel"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm/pointers"
)

// Lists are where an API server looks for etcd.
type Lists struct {
	Servers   []string
	Overrides pointers.Overrides
}

// ListsOf returns a manifest's.
func ListsOf(server *pointers.APIServer) Lists { return Lists{server.EtcdServers, server.Overrides} }

// flags returns the lists as the API server's flags spell them.
func (l Lists) flags() map[string]string {
	return map[string]string{
		pointers.ServersFlag: strings.Join(l.Servers, ","), pointers.OverridesFlag: l.Overrides.String(),
	}
}

// ChangesTo returns the flags that differ.
func (l Lists) ChangesTo(wanted Lists) (changes []Change) {
	for _, flag := range []string{pointers.ServersFlag, pointers.OverridesFlag} {
		if from, to := l.flags()[flag], wanted.flags()[flag]; from != to {
			changes = append(changes, Change{"--" + flag, from, to})
		}
	}
	return changes
}

// WantedMember is a host that the inventory makes a member.
type WantedMember struct {
	Host           string
	Addresses      match.Names // empty when they are not known
	URL, EventsURL string
}

// Roster is etcd as the inventory has it.
type Roster struct{ Members []WantedMember }

// FollowMembers returns each of the lists as it should be, and any warnings. It asks etcd as this host's API server.
func (m Machine) FollowMembers(ctx context.Context, roster Roster, current []Lists) ([]Lists, []string, error) {
	main := &view{name: "etcd", wanted: roster.Members}
	events := &view{name: "etcd-events"}
	for _, wanted := range roster.Members {
		wanted.URL, wanted.EventsURL = wanted.EventsURL, ""
		events.wanted = append(events.wanted, wanted)
	}
	for _, lists := range current {
		main.note(lists.Servers)
		events.note(lists.Overrides.EventServers())
	}
	if len(main.urls)+len(events.urls) == 0 {
		return current, nil, nil
	}
	own, err := pointers.ReadAPIServer(m.Layout.Manifest(apiServerPod))
	if err != nil {
		return nil, nil, err
	}
	if err := m.look(ctx, main, own.EtcdFiles, own.EtcdServers); err != nil {
		return nil, nil, err
	}
	if err := m.look(ctx, events, own.EtcdFiles, own.Overrides.EventServers()); err != nil {
		events.warnf("The overrides for events were left alone: %s", err)
	}
	wanted := make([]Lists, len(current))
	for i, lists := range current {
		wanted[i] = Lists{main.follow(lists.Servers), slices.Clone(lists.Overrides)}
		for j, override := range lists.Overrides {
			if override.IsForEvents() {
				wanted[i].Overrides[j].Servers = events.follow(override.Servers)
			}
		}
	}
	return wanted, slices.Concat(main.warnings, events.warnings), nil
}

// view is one etcd cluster, with what each URL in the lists turned out to be.
type view struct {
	name   string
	wanted []WantedMember
	access etcd.Access
	urls   []string

	members  []etcd.Member
	memberOf map[string]etcd.Member // by host
	names    map[string]match.Names // by URL: its host's name, and the addresses that this resolves to
	indirect []string               // the URLs of balancers and proxies
	warnings []string
}

func (v *view) note(urls []string) {
	for _, url := range urls {
		if !isLoopback(url) && !slices.Contains(v.urls, url) {
			v.urls = append(v.urls, url)
		}
	}
}

func (v *view) warnf(format string, a ...any) {
	if warning := fmt.Sprintf(format, a...); !slices.Contains(v.warnings, warning) {
		v.warnings = append(v.warnings, warning)
	}
}

// look fills in the view. With only loopback in the lists, as with stacked etcd, there is nothing to ask.
func (m Machine) look(ctx context.Context, v *view, files pointers.EtcdFiles, inUse []string) (err error) {
	if len(v.urls) == 0 {
		return nil
	}
	if v.access.TLS, err = files.TLS(); err != nil {
		return err
	}
	cluster, err := m.findCluster(ctx, v, inUse)
	if err != nil {
		return fmt.Errorf("%s cannot be asked for its members, so see keelson.kube.cluster_status: %w", v.name, err)
	}
	if err := m.CompareData(cluster, ctx).Err(); err != nil {
		return err
	}
	v.members, v.names = cluster.Members, map[string]match.Names{}
	var signs []match.Signs
	for _, wanted := range v.wanted {
		signs = append(signs, match.Signs{Name: wanted.Host, Addresses: wanted.Addresses})
	}
	v.memberOf, _ = match.Members(signs, v.members)
	var strangers []string
	for _, url := range v.urls {
		resolved, _ := m.LookupHost(ctx, kube.Host(url)) // a name that does not resolve stands for itself
		v.names[url] = append(match.HostsOf(url), resolved...)
		if len(v.owners(url)) != 1 && len(v.membersAt(v.names[url])) != 1 {
			strangers = append(strangers, url)
		}
	}
	// What is no one member's, and still leads to this cluster, is a balancer.
	v.indirect, _ = parallel.Map(strangers, func(url string) (string, error) {
		behind, err := m.Etcd.Survey(ctx, v.access, []string{url})
		if err != nil {
			return "", err
		}
		if _, isThisCluster := cluster.Find(behind.Members[0].ID); !isThisCluster {
			return "", nil
		}
		return url, nil
	})
	return nil
}

// findCluster believes the members that are in use. The inventory's could be those of a new and empty etcd.
func (m Machine) findCluster(ctx context.Context, v *view, inUse []string) (*etcd.Cluster, error) {
	cluster, inUseErr := m.Etcd.Survey(ctx, v.access, inUse)
	if inUseErr == nil {
		return cluster, nil
	}
	var others []string
	for _, wanted := range v.wanted {
		if wanted.URL != "" && !slices.Contains(inUse, wanted.URL) {
			others = append(others, wanted.URL)
		}
	}
	cluster, err := m.Etcd.Survey(ctx, v.access, others)
	if err != nil {
		return nil, inUseErr
	}
	if v.name == "etcd" {
		if holds, err := m.HoldsKubernetes(cluster.Through, ctx); err != nil || !holds {
			return nil, fmt.Errorf("%w; and the etcd at %s shows no data of Kubernetes'",
				errors.Join(inUseErr, err), cluster.Through.URL())
		}
	}
	return cluster, nil
}

func (v *view) membersAt(names match.Names) []etcd.Member {
	isElsewhere := func(member etcd.Member) bool { return !names.HasAny(match.AddressesOf(member)) }
	return slices.DeleteFunc(slices.Clone(v.members), isElsewhere)
}

// owners returns the inventory's hosts that a URL leads to.
func (v *view) owners(url string) (hosts []string) {
	for _, wanted := range v.wanted {
		member := v.memberOf[wanted.Host]
		if v.names[url].HasAny(slices.Concat(wanted.Addresses, match.AddressesOf(member), match.Names{wanted.Host})) {
			hosts = append(hosts, wanted.Host)
		}
	}
	return hosts
}

// follow keeps the order of what stays, since a new order alone would cost a restart.
func (v *view) follow(current []string) []string {
	isIndirect := func(url string) bool { return isLoopback(url) || slices.Contains(v.indirect, url) }
	if v.members == nil || !slices.ContainsFunc(current, func(url string) bool { return !isIndirect(url) }) {
		return current
	}
	var unplaced, added []string
	hasVoter := false
	for _, wanted := range v.wanted {
		member, isMember := v.memberOf[wanted.Host]
		isItsOwn := func(url string) bool { return slices.Contains(v.owners(url), wanted.Host) }
		isListed := slices.ContainsFunc(current, isItsOwn)
		hasVoter = hasVoter || member.IsHealthyVoter()
		switch {
		case !isMember && len(wanted.Addresses) == 0:
			unplaced = append(unplaced, wanted.Host)
		case isListed || !member.IsHealthyVoter():
		case slices.Contains(member.ClientURLs, wanted.URL) || isLoopback(member.AnswersAt):
			added = append(added, wanted.URL)
		default:
			added = append(added, member.AnswersAt)
		}
	}
	if !hasVoter {
		v.warnf("The lists of %s's members were left alone, since no host of the inventory is a healthy voter. "+
			"Put the members into the group etcd.", v.name)
		return current
	}
	kept := slices.DeleteFunc(slices.Clone(current), func(url string) bool {
		return !isIndirect(url) && len(v.owners(url)) == 0
	})
	if len(kept) < len(current) && len(unplaced) > 0 {
		v.warnf("No member of %s was dropped from a list, since the address of %s is not known. Set ip there.",
			v.name, strings.Join(unplaced, ", "))
		kept = current
	}
	return slices.Concat(kept, slices.DeleteFunc(added, func(url string) bool { return url == "" }))
}
