package status

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"

	"keelson/internal/base/ansible"
	"keelson/internal/base/handshake"
	"keelson/internal/base/parallel"
	"keelson/internal/base/retry"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdcerts"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

// Etcd is one etcd cluster, as one host sees it.
type Etcd struct {
	Name       string
	Failure    string // why no member gave a list
	IsDenied   bool   // a member was there, and turned us away
	Members    []Member
	Alarms     []etcd.Alarm
	Comparison etcd.Comparison
}

// Member is one member, and how it was found.
type Member struct {
	etcd.Probed
	Status etcd.Status
	Quota  int64
}

// way is how this host reaches one cluster.
type way struct {
	name   string
	access etcd.Access
	urls   []string
	pairs  []*tls.Config // to sign in with, in turn
}

func (m Machine) askEtcd(ctx context.Context, order Order, entry survey.Host) []Etcd {
	ways, err := waysToEtcd(order, entry)
	if err != nil {
		return []Etcd{{Name: survey.MainEtcd, Failure: ansible.Explain(err), IsDenied: true}}
	}
	return parallel.Ask(ways, func(w way) Etcd { return w.survey(ctx) })
}

// waysToEtcd signs in as a member's admin, or else as the API server, or else as the member itself.
// etcd may accept only some of these.
func waysToEtcd(order Order, entry survey.Host) (ways []way, problem error) {
	var pairs []*tls.Config
	add := func(config *tls.Config, err error) {
		if problem = cmp.Or(problem, err); err == nil {
			pairs = append(pairs, config)
		}
	}
	main := way{name: survey.MainEtcd, access: etcd.Access{HTTPPort: order.HTTPPort}}
	events := way{name: survey.EventsEtcd, access: etcd.Access{HTTPPort: order.EventsHTTPPort}}
	own := entry.Members[survey.MainEtcd]
	if order.IsMember && !own.InPod {
		add(handshake.Config(etcdcerts.Directory{Path: order.EtcdCertDir}.Admin(entry.Name)))
	}
	if server := entry.APIServer; server != nil && order.IsControlPlane {
		add(server.EtcdFiles.TLS())
	}
	if own.Settings != nil {
		access, err := own.Settings.Access()
		add(access.TLS, err)
	}
	for _, w := range []*way{&main, &events} {
		settings := entry.Members[w.name].Settings
		w.urls, w.access.HTTPPort = settings.URLs(etcdhost.ClientURLs), cmp.Or(w.access.HTTPPort, settings.HTTPPort())
		if order.IsMember && !own.InPod {
			w.urls = append(w.urls, entry.Addresses.ClientURLs[w.name])
		}
	}
	if server := entry.APIServer; server != nil && order.IsControlPlane {
		main.urls = append(main.urls, server.EtcdServers...)
		events.urls = append(events.urls, server.Overrides.EventServers()...)
	}
	if len(pairs) == 0 || len(main.urls) == 0 {
		return nil, problem
	}
	main.pairs, events.pairs = pairs, pairs
	if !order.HasEvents || len(events.urls) == 0 {
		return []way{main}, nil
	}
	return []way{main, events}, nil
}

// list takes the one that a member last knew, so that a cluster with no quorum is described too.
func (w way) list(ctx context.Context) ([]etcd.Member, error) {
	listed, err := retry.First(ctx, w.urls, func(ctx context.Context, url string) ([]etcd.Member, error) {
		return w.access.At(url).Members(ctx)
	})
	if err == nil {
		return listed, nil
	}
	return retry.First(ctx, w.urls, func(ctx context.Context, url string) ([]etcd.Member, error) {
		return w.access.At(url).LastKnownMembers(ctx)
	})
}

func (w way) survey(ctx context.Context) Etcd {
	found := Etcd{Name: w.name}
	if w.urls = slices.Compact(slices.DeleteFunc(w.urls, func(url string) bool { return url == "" })); len(w.urls) == 0 {
		found.Failure = "no member's address is known here"
		return found
	}
	var listed []etcd.Member
	var err error
	for _, w.access.TLS = range w.pairs {
		if listed, err = w.list(ctx); !etcd.Refused(err) {
			break
		}
	}
	if err != nil {
		found.Failure, found.IsDenied = err.Error(), etcd.Refused(err)
		return found
	}
	found.Members = parallel.Ask(listed, func(member etcd.Member) Member { return w.ask(ctx, member) })
	found.Alarms, found.Comparison = found.cluster().Alarms(), w.access.CompareData(ctx, found.listed())
	return found
}

func (m Member) votes() bool { return m.State.Votes() }

func (w way) ask(ctx context.Context, listed etcd.Member) Member {
	probed := []etcd.Member{listed}
	var probing sync.WaitGroup
	probing.Go(func() { w.access.Probe(ctx, probed) })
	var member Member
	for _, url := range listed.ClientURLs {
		if status, err := w.access.At(url).Status(ctx); err == nil {
			member.Status = status
			member.Quota, _ = w.access.At(url).Quota(ctx) // the summary says when it is not known
			break
		}
	}
	probing.Wait()
	member.Probed = probed[0].Probed()
	switch hasStatus := member.Status.MemberID != 0; {
	case hasStatus && member.Status.MemberID != listed.ID:
		member.Problem = fmt.Sprintf("another etcd, the member %x of the cluster %x, answers at its address",
			member.Status.MemberID, member.Status.ClusterID)
		member.State, member.IsUp, member.Status, member.Listed.Alarms = etcd.Stopped, false, etcd.Status{}, nil
	case hasStatus && member.Status.Leader == 0 && !listed.IsLearner:
		member.State, member.IsUp, member.Problem = etcd.NoQuorum, true, cmp.Or(member.Problem, "it has no leader")
	}
	return member
}

func (h *Inspection) readDisks() {
	h.FreeBytes = map[string]int64{}
	for unit, member := range h.Members {
		if dir := member.Settings[etcdhost.DataDir]; dir != "" {
			free, err := etcdsnapshot.Free(dir)
			if h.note(err); err == nil {
				h.FreeBytes[unit] = free
			}
		}
	}
}
