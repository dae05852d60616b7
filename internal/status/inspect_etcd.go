package status

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"keelson/internal/ansible"
	"keelson/internal/etcd"
	"keelson/internal/etcdcerts"
	"keelson/internal/kubeadm/certs"
	"keelson/internal/kubeadm/pointers"
	"keelson/internal/kubeadm/stacked"
	"keelson/internal/retry"
	"keelson/internal/staticpod"
)

// The names of the two clusters, which are those of kubespray's units.
const mainEtcd, eventsEtcd = "etcd", "etcd-events"

// Etcd is one etcd cluster, as one host sees it.
type Etcd struct {
	Name    string
	Failure string // why no member gave a list
	Members []Member
	Alarms  []etcd.Alarm
}

// Member is one member, and how it was found.
type Member struct {
	Listed etcd.Member
	Fault  string // why it does not serve
	IsUp   bool   // its process answers, with a quorum or without
	Status etcd.Status
	Quota  int64
}

// way is how this host reaches one cluster.
type way struct {
	name   string
	access etcd.Access
	urls   []string
}

func (m Machine) askEtcd(ctx context.Context, order Order, addresses Addresses) []Etcd {
	ways, err := m.waysToEtcd(order, addresses)
	if err != nil {
		return []Etcd{{Name: mainEtcd, Failure: ansible.Explain(err)}}
	}
	clusters := make([]Etcd, len(ways))
	var asking sync.WaitGroup
	for i, way := range ways {
		asking.Go(func() { clusters[i] = way.survey(ctx) })
	}
	asking.Wait()
	return clusters
}

// waysToEtcd takes a member's own admin pair where it has one, and otherwise goes the way of the API server.
func (m Machine) waysToEtcd(order Order, addresses Addresses) ([]way, error) {
	main := way{name: mainEtcd, access: etcd.Access{HTTPPort: order.HTTPPort}}
	events := way{name: eventsEtcd, access: etcd.Access{HTTPPort: order.EventsHTTPPort}}
	var config *tls.Config
	var problem error
	pod, err := staticpod.OpenPod(certs.Etcd, m.Layout.Manifest(certs.Etcd))
	if err == nil {
		main.access = stacked.Members{HTTPURLs: pod.Flag(stacked.HTTPFlag)}.Access()
		main.urls = strings.Split(pod.Flag("advertise-client-urls"), ",")
	} else if order.IsMember {
		main.urls, events.urls = []string{addresses.EtcdURL}, []string{addresses.EventsURL}
		config, problem = etcdcerts.Directory{Path: order.EtcdCertDir}.ClientTLS(order.Host)
	}
	if order.IsControlPlane {
		if server, err := pointers.ReadAPIServer(m.Layout.Manifest(certs.APIServer)); err == nil {
			main.urls = append(main.urls, server.EtcdServers...)
			events.urls = append(events.urls, server.Overrides.EventServers()...)
			if config == nil {
				config, problem = server.EtcdFiles.TLS()
			}
		}
	}
	if problem != nil || len(main.urls) == 0 {
		return nil, problem
	}
	main.access.TLS, events.access.TLS = config, config
	if !order.HasEvents || len(events.urls) == 0 {
		return []way{main}, nil
	}
	return []way{main, events}, nil
}

// survey takes the list that a member last knew, so that a cluster with no quorum is described too.
func (w way) survey(ctx context.Context) Etcd {
	found := Etcd{Name: w.name}
	urls := slices.DeleteFunc(w.urls, func(url string) bool { return url == "" })
	if len(urls) == 0 {
		found.Failure = "no member's address is known here"
		return found
	}
	listed, err := retry.First(ctx, urls, func(ctx context.Context, url string) ([]etcd.Member, error) {
		return w.access.At(url).Members(ctx)
	})
	if err != nil {
		listed, err = retry.First(ctx, urls, func(ctx context.Context, url string) ([]etcd.Member, error) {
			return w.access.At(url).LastKnownMembers(ctx)
		})
	}
	if err != nil {
		found.Failure = err.Error()
		return found
	}
	found.Members = make([]Member, len(listed))
	var asking sync.WaitGroup
	for i, member := range listed {
		asking.Go(func() { found.Members[i] = w.ask(ctx, member) })
	}
	asking.Wait()
	if i := slices.IndexFunc(found.Members, Member.serves); i >= 0 {
		if found.Alarms, err = w.access.At(found.Members[i].Listed.AnswersAt).Alarms(ctx); err != nil {
			found.Members[i].Fault = "it does not list the alarms: " + err.Error()
		}
	}
	return found
}

func (m Member) serves() bool { return m.Fault == "" && !m.Listed.IsLearner }

func (w way) ask(ctx context.Context, listed etcd.Member) Member {
	probed := []etcd.Member{listed}
	var probing sync.WaitGroup
	probing.Go(func() { w.access.Probe(ctx, probed) })
	var member Member
	for _, url := range listed.ClientURLs {
		if status, err := w.access.At(url).Status(ctx); err == nil {
			member.IsUp, member.Status = true, status
			member.Quota, _ = w.access.At(url).Quota(ctx) // the summary says when it is not known
			break
		}
	}
	probing.Wait()
	member.Listed = probed[0]
	refusal, refused := errors.AsType[*etcd.RefusalError](member.Listed.Fault)
	switch {
	case member.IsUp && member.Status.MemberID != listed.ID:
		member.Fault = fmt.Sprintf("another etcd, the member %x of the cluster %x, answers at its address",
			member.Status.MemberID, member.Status.ClusterID)
		member.IsUp, member.Status = false, etcd.Status{}
	case refused && strings.Contains(refusal.Message, "ALARM") && member.Status.Leader != 0:
		// Under an alarm every member calls itself unhealthy, and yet votes. The alarm is the finding.
	case member.Listed.Fault != nil:
		member.Fault = member.Listed.Fault.Error()
	}
	return member
}
