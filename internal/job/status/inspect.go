package status

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"slices"
	"sync"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/match"
	"keelson/internal/engine/survey"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kube"
)

// Machine is the host that is inspected. Tests fill it with folders and servers of their own.
type Machine struct {
	kubecerts.ControlPlaneHost
	KubeletPort string
}

// Order says what a host is to the inventory.
type Order struct {
	IsNode         bool
	IsControlPlane bool
	IsMember       bool // of the group etcd
	TaintsOfPart   []kube.Taint

	Units          []etcdhost.Unit // etcd, and perhaps etcd-events
	EtcdCertDir    string
	EtcdIsOurs     bool // keelson.kube.etcd_certs makes etcd's certificates
	HasEvents      bool
	HTTPPort       int
	EventsHTTPPort int
}

// Sections returns those of the survey that the host is to fill.
func (o Order) Sections(etcdManifest string) survey.Sections {
	sections := survey.Sections{Identity: o.IsNode, Kubelet: o.IsNode, Kubeconfigs: o.IsNode, ControlPlane: true}
	switch {
	case o.IsMember:
		sections.Members = slices.Clone(o.Units)
		sections.Members[0].Manifest = etcdManifest
	case o.IsControlPlane: // an etcd in a unit would be another cluster's
		sections.Members = []etcdhost.Unit{{Name: survey.MainEtcd, Manifest: etcdManifest}}
	}
	return sections
}

// Inspection is one host's entry in the survey, with what only the status looks at. It holds no secret.
type Inspection struct {
	survey.Host

	SetUpFor  map[string]string // the address that each of its programs was given
	LacksMain bool              // no interface has its main address
	Marks     WantedMarks
	Unchecked []string // what we cannot compare, though nothing need be wrong with it

	Certificates   []Certificate
	NotInUse       []NotInUse
	Misnamed       []Misnamed
	IsRotating     bool   // as a member, it has and trusts the new CA of a rotation
	Embedding      string // kubelet.conf, when it holds its certificate and does not name a file
	KubeletsPair   string // the file that kubelet renews, when that is newer
	Kubeadm        *kubecerts.State
	ComponentFault map[string]Fault  // of the scheduler and the controller manager
	Shared         map[string]Shared // by the flag that names it
	Pointers       Pointers
	API            *API
	Etcd           []Etcd
	FreeBytes      map[string]int64 // on the disk of each unit's data
}

// WantedMarks are those that the inventory gives a Node.
type WantedMarks struct {
	Kept   kube.Marks   // every run of kubeadm_join sets these
	AtJoin []kube.Taint // these go with the host's part in the cluster, and are set once
}

// Inspect adds to a host's entry. It never fails: what cannot be read is a part of the answer.
func (m Machine) Inspect(ctx context.Context, order Order, entry survey.Host) *Inspection {
	host := &Inspection{Host: entry, SetUpFor: map[string]string{}}
	if entry.Loss != "" {
		return host
	}
	if unknown := cmp.Or(entry.Addresses.Mistake, entry.Addresses.Unknown); unknown != "" {
		host.Note(errors.New(unknown))
	}
	order.EtcdCertDir = ansible.ExpandPath(order.EtcdCertDir)

	// Each of these can wait for a server that is dead, so they wait together.
	var asking sync.WaitGroup
	asking.Go(func() { host.Etcd = m.askEtcd(ctx, order, entry) })
	if order.IsControlPlane {
		asking.Go(func() { host.API = m.askAPIServer(ctx, entry) })
	}
	if order.IsControlPlane && entry.APIServer != nil {
		asking.Go(func() { host.ComponentFault = m.askComponents(ctx) })
		var err error
		host.Kubeadm, err = m.ReadState(ctx)
		host.note(err)
		host.Shared = m.readShared()
	}
	if order.IsNode {
		m.readPointers(ctx, host)
	}
	host.readAddresses()
	host.readDisks()
	m.readCertificates(ctx, order, host)
	asking.Wait()
	return host
}

// note records a failure to read. A file that is not there is for the other checks to judge.
func (h *Inspection) note(err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		h.Note(err)
	}
}

func (h *Inspection) readAddresses() {
	set := func(program, address string) {
		// A name, or "::" for "any of this family", stays right when the address changes.
		if ip := net.ParseIP(address); ip != nil && !ip.IsUnspecified() {
			h.SetUpFor[program] = ip.String()
		}
	}
	if h.APIServer != nil {
		set(kubecerts.APIServer, h.APIServer.Address)
	}
	set("etcd", match.HostOf(cmp.Or(h.Members[survey.MainEtcd].Settings.URLs(etcdhost.PeerURLs)...)))
	set("kubelet", h.Node.Kubelet.NodeIP)
	if unread := h.Node.Kubelet.Unread; unread != "" {
		h.Unchecked = append(h.Unchecked, "kubelet's address, since "+unread)
	}
	if main := h.Addresses.Main; net.ParseIP(main) != nil {
		h.LacksMain = !kube.IsLocal("https://" + net.JoinHostPort(main, "1"))
	}
}
