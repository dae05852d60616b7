package etcdhost

import (
	"context"
	"fmt"
	"slices"

	"keelson/internal/engine/match"
	"keelson/internal/system/etcd"
)

// Observation is what a host has of a member, and what that member knows of its cluster.
type Observation struct {
	Settings     Settings // nil when the host has none
	Withheld     []string // the settings that stayed on the host, as they may be secret
	Source       string   // where the settings are
	InPod        bool
	IsDisabled   bool // its unit will not start at the next boot
	Data         Data
	RestoredOver []Data // what restores have set aside in its data directory
	Unmounted    *Unmounted
	Addresses    []string // of the host's interfaces

	State    etcd.State   // of its own member, once that has been asked
	IsDenied bool         // it runs, and turns us away
	Status   *etcd.Status // nil when the member does not answer
	Fault    string       // why it does not, or why it gives no member list
	View     *View
}

// View is the cluster as one member sees it.
type View struct {
	Members    []etcd.Probed
	Agreed     bool            // a quorum has confirmed the list
	Comparison etcd.Comparison // empty until [Observation.CompareData]
}

// Cluster returns the members for the quorum rules. It cannot make calls.
func (v *View) Cluster() *etcd.Cluster {
	cluster := &etcd.Cluster{}
	for _, member := range v.Members {
		cluster.Members = append(cluster.Members, member.Member())
	}
	return cluster
}

// Votes reports whether the host's own member counts towards a quorum that exists.
func (o Observation) Votes() bool { return o.State.Votes() && o.View.Agreed }

// IsHealthyVoter reports whether it does, and knows of no alarm.
func (o Observation) IsHealthyVoter() bool { return o.State == etcd.Serving && o.View.Agreed }

// Observe reads the settings and the data, and asks nothing of the member.
func (m Machine) Observe(ctx context.Context) (Observation, error) {
	setup, err := m.Read(ctx)
	settings, found := setup.Settings, Observation{Addresses: LocalAddresses(), Source: setup.Source, InPod: setup.InPod}
	if err != nil || settings == nil {
		found.Fault = "it has no settings for etcd in " + setup.Source
		return found, err
	}
	found.Settings, found.Withheld = settings.withoutSecrets()
	found.IsDisabled = setup.unit != nil && !setup.unit.IsEnabled
	found.RestoredOver, found.Unmounted = settings.readRestoredOver(), m.FindUnmounted(settings)
	found.Data, err = settings.ReadData()
	return found, err
}

// Ask adds what the member says of itself and its cluster. One that is down is no error.
func (o *Observation) Ask(ctx context.Context) {
	if o.Settings == nil {
		return
	}
	client, status, err := o.Settings.Connect(ctx)
	// Settings that were copied from another host lead to that host's member.
	if host := match.HostOf(client.URL()); err == nil && !o.Data.InUse && !match.IsLoopback(host) &&
		!slices.Contains(o.Addresses, host) {
		err = fmt.Errorf("no etcd uses %s", o.Settings[DataDir])
	}
	if err == nil {
		o.Status = &status
		o.View, err = ViewThrough(ctx, client)
	}
	if err != nil {
		o.Fault, o.IsDenied = err.Error(), etcd.Refused(err)
	}
	switch {
	case o.View != nil:
		isOwn := func(member etcd.Probed) bool { return member.Listed.ID == status.MemberID }
		if o.State = etcd.NotKnown; slices.ContainsFunc(o.View.Members, isOwn) {
			o.State = o.View.Members[slices.IndexFunc(o.View.Members, isOwn)].State
		}
	case o.Status != nil || o.Data.InUse || o.IsDenied:
		o.State = etcd.NotKnown
	default:
		o.State = etcd.Stopped
	}
}

// CompareData adds to the view whether the members hold the same data. It follows [Observation.Ask].
func (o Observation) CompareData(ctx context.Context) {
	if access, err := o.Settings.Access(); err == nil && o.Votes() {
		o.View.Comparison = access.CompareData(ctx, o.View.Cluster().Members)
	}
}

// Connect returns a client of this host's own member.
func (s Settings) Connect(ctx context.Context) (etcd.Client, etcd.Status, error) {
	access, err := s.Access()
	if err != nil {
		return etcd.Client{}, etcd.Status{}, err
	}
	failure := fmt.Errorf("its settings have no %s", ListenClients)
	for i, link := range s.OwnURLs() {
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
		view.Members = append(view.Members, member.Probed())
	}
	return view, nil
}
