package etcdhost

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"keelson/internal/etcd"
)

// Observation is what a host has of a member, and what that member knows of its cluster.
type Observation struct {
	Settings  Settings // nil when the host has none
	Withheld  []string // the settings that stayed on the host, as they may be secret
	Source    string   // where the settings are
	InPod     bool
	Data      Data
	Addresses []string // of the host's interfaces

	Status *etcd.Status // nil when the member does not answer
	Fault  string       // why it does not, or why it gives no member list
	View   *View
}

// View is the cluster as one member sees it.
type View struct {
	Members []Member
	Agreed  bool // a quorum has confirmed the list
}

// Member is an [etcd.Member] with the result of its probe, which can then travel in a message.
type Member struct {
	etcd.Member
	Up      bool
	Problem string
}

// Cluster returns the members for the quorum rules. It cannot make calls.
func (v *View) Cluster() *etcd.Cluster {
	cluster := &etcd.Cluster{}
	for _, member := range v.Members {
		if member.Answers = member.Up; member.Problem != "" {
			member.Fault = errors.New(member.Problem)
		}
		cluster.Members = append(cluster.Members, member.Member)
	}
	return cluster
}

// IsHealthyVoter reports whether the host's own member counts towards a quorum that exists.
func (o Observation) IsHealthyVoter() bool {
	return o.View != nil && o.View.Agreed && slices.ContainsFunc(o.View.Members, func(member Member) bool {
		return member.ID == o.Status.MemberID && !member.IsLearner && member.Up && member.Problem == ""
	})
}

// Observe changes nothing. A member that is down is no error.
func (m Machine) Observe(ctx context.Context) (Observation, error) {
	setup, err := m.Read(ctx)
	settings, found := setup.Settings, Observation{Addresses: LocalAddresses(), Source: setup.Source, InPod: setup.InPod}
	if err != nil || settings == nil {
		found.Fault = "it has no settings for etcd in " + setup.Source
		return found, err
	}
	found.Settings, found.Withheld = settings.withoutSecrets()
	if found.Data, err = settings.ReadData(); err != nil {
		return found, err
	}
	client, status, err := settings.Connect(ctx)
	// Settings that were copied from another host lead to that host's member.
	if err == nil && !found.Data.InUse && !isLoopback(HostOf(client.URL())) &&
		!slices.Contains(found.Addresses, HostOf(client.URL())) {
		err = fmt.Errorf("no etcd uses %s", settings[DataDir])
	}
	if err == nil {
		found.Status = &status
		found.View, err = ViewThrough(ctx, client)
	}
	if err != nil {
		found.Fault = err.Error()
	}
	return found, nil
}

// Connect returns a client of this host's own member.
func (s Settings) Connect(ctx context.Context) (etcd.Client, etcd.Status, error) {
	access, err := s.Access()
	if err != nil {
		return etcd.Client{}, etcd.Status{}, err
	}
	failure := fmt.Errorf("its settings have no %s", ListenClients)
	for i, link := range s.ownURLs() {
		status, err := access.At(link).Status(ctx)
		if err == nil {
			return access.At(link), status, nil
		} else if i == 0 {
			failure = err
		}
	}
	return etcd.Client{}, etcd.Status{}, failure
}

// ViewThrough lists the members through one of them, with or without a quorum, and asks each how it is.
func ViewThrough(ctx context.Context, client etcd.Client) (*View, error) {
	members, notAgreed := client.Members(ctx)
	if notAgreed != nil {
		var err error
		if members, err = client.LastKnownMembers(ctx); err != nil {
			return nil, err
		}
	}
	client.Access().Probe(ctx, members)
	view := &View{Agreed: notAgreed == nil && (&etcd.Cluster{Members: members}).Votes().HasQuorum()}
	for _, member := range members {
		seen := Member{Member: member, Up: member.Answers}
		if member.Fault != nil {
			seen.Problem = member.Fault.Error()
		}
		view.Members = append(view.Members, seen)
	}
	return view, nil
}
