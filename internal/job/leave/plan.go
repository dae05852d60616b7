package leave

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/nearest"
	"keelson/internal/engine/match"
	"keelson/internal/engine/survey"
	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
)

// Leaver is a host that the user named.
type Leaver struct {
	Name         string
	Node         string // as the inventory has it; empty where it leaves the name to the host
	InInventory  bool
	ControlPlane bool // in the inventory
	Host         Inspection
}

// Entry returns the host's entry in the survey.
func (l *Leaver) Entry() *survey.Host { return &l.Host.Host }

// Consent is what the user has agreed to.
type Consent struct{ Dead, BarePods, EmptyDirs bool }

// Situation is everything that the plan depends on.
type Situation struct {
	Leavers   []Leaver
	Remaining map[string]Inspection // the control-plane hosts that stay and answered
	Consent   Consent
	Inventory []string // every Kubernetes host
	HaveLeft  []string // the names that earlier runs noted, in lower case

	Pins       []string
	Nodes      []*kube.Node
	IsStacked  bool
	Etcd       *etcd.Cluster // nil when it was not asked, or is external and did not answer
	Comparison etcd.Comparison
}

// Departure is what becomes of one host.
type Departure struct {
	Name, Node      string
	HasNode         bool
	WasControlPlane bool
	Addresses       match.Names

	IsDead      bool // its Node or its member goes on the user's word
	Drains      bool
	KubeletRuns bool
	Retires     bool // it answers, and is the right machine

	Member         *etcd.Member // stacked
	ExternalMember *etcd.Member
}

// Decide returns the departures with the dead first, since removing those never costs the quorum.
func Decide(s Situation) (departures []Departure, err error) {
	for _, leaver := range s.Leavers {
		d, refusal := s.depart(leaver)
		if refusal != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", leaver.Name, refusal))
		}
		departures = append(departures, d)
	}
	if err != nil {
		return nil, err
	}
	votes := func(d Departure) int {
		if d.Member != nil && d.Member.IsHealthyVoter() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(departures, func(a, b Departure) int { return cmp.Compare(votes(a), votes(b)) })
	return departures, cmp.Or(s.checkQuorum(departures), s.checkData(departures))
}

// checkData lets hosts leave an etcd whose members differ only when they take the difference with them.
func (s Situation) checkData(departures []Departure) error {
	isLeaving := func(member etcd.Member) bool {
		return slices.ContainsFunc(departures, func(d Departure) bool {
			return d.Member != nil && d.Member.ID == member.ID
		})
	}
	if s.Etcd == nil || !slices.ContainsFunc(departures, Departure.IsInCluster) {
		return nil
	} else if s.Comparison.Without(isLeaving).Differs() {
		return s.Comparison.Err()
	}
	return s.Etcd.CheckTakesWrites()
}

// IsInCluster reports whether the host has a Node or a stacked member.
func (d Departure) IsInCluster() bool { return d.HasNode || d.Member != nil }

func (s Situation) refuseUnknown(name string) error {
	known := slices.Clone(s.Inventory)
	for _, node := range s.Nodes {
		known = append(known, node.Metadata.Name)
	}
	return fmt.Errorf("it is no Node and no Kubernetes host of the inventory, and is not known to have left. Correct "+
		"kubeadm_leave_hosts, or leave it out: %s", nearest.Offer(name, known))
}

func (s Situation) depart(l Leaver) (Departure, error) {
	absence, err := s.absence(l)
	if err != nil {
		return Departure{}, err
	}
	d := Departure{Name: l.Name, Node: l.Node, Addresses: l.Host.Addresses.API, Retires: absence == ""}
	if d.Retires {
		d.Node, d.KubeletRuns = cmp.Or(l.Host.Node.Name, l.Node), l.Host.Node.Kubelet.IsRunning
		if l.Host.APIServer != nil {
			d.WasControlPlane, d.Addresses = true, append(slices.Clone(d.Addresses), l.Host.APIServer.Address)
		}
	}
	node := s.nodeOf(d)
	if d.HasNode = node != nil; d.HasNode {
		d.Node, d.Addresses = node.Metadata.Name, slices.Concat(d.Addresses, node.Addresses())
	}
	for name, other := range s.Remaining {
		if other.Node.Name != "" && other.Node.Name == d.Node {
			return d, fmt.Errorf("its Node %s is that of the host %s: name that host if it is to leave", d.Node, name)
		}
	}
	d.WasControlPlane = d.WasControlPlane || l.ControlPlane || node.IsControlPlane()
	if s.IsStacked {
		d.Member = s.memberOf(l, d)
	} else {
		d.ExternalMember = s.memberOf(l, d)
	}
	if !d.IsInCluster() && !d.Retires && !l.InInventory && !slices.Contains(s.HaveLeft, strings.ToLower(l.Name)) {
		return d, s.refuseUnknown(l.Name)
	}
	d.WasControlPlane = d.WasControlPlane || d.Member != nil
	d.Drains = d.HasNode && d.Retires && l.Host.Node.Name != ""
	d.IsDead = d.HasNode && !d.Drains || d.Member != nil && !d.Retires
	if !d.IsDead {
		return d, nil
	}
	absence = cmp.Or(absence, "its kubelet has no certificate for that Node")
	const advice = "Let Ansible reach the host under this name, or switch it off and run with -e kubeadm_leave_dead=true"
	switch {
	case node.HasLiveKubelet():
		return d, fmt.Errorf("a kubelet still reports to the Node %s, so it is not taken for dead, and %s. %s",
			d.Node, absence, advice)
	case d.Member != nil && d.Member.Answers && !d.Retires:
		return d, fmt.Errorf("its etcd member still answers, so it is not taken for dead, and %s. %s", absence, advice)
	case !s.Consent.Dead:
		return d, fmt.Errorf("%s. If it is off for good, run again with -e kubeadm_leave_dead=true", absence)
	}
	return d, nil
}

// absence says why the machine that was asked cannot speak for the host, or nothing when it can.
// A name that the inventory lacks may lead anywhere, so that machine must prove who it is.
func (s Situation) absence(l Leaver) (string, error) {
	isOurs := slices.ContainsFunc(l.Host.Node.Pins, func(pin string) bool { return slices.Contains(s.Pins, pin) })
	isMisnamed := l.Host.Node.Name != "" && l.Node != "" && l.Host.Node.Name != l.Node
	switch {
	case l.Host.Loss != "":
		return "it does not answer (" + strings.Join(strings.Fields(l.Host.Loss), " ") + ")", nil
	case !l.InInventory && (!isOurs || l.Host.Node.Name != cmp.Or(l.Node, strings.ToLower(l.Name))):
		return "the machine that answers to this name is not that Node", nil
	case len(l.Host.Node.Pins) > 0 && !isOurs:
		return "", errors.New("it belongs to another cluster: correct its address, or take it out of the inventory")
	case isMisnamed:
		return "", fmt.Errorf("its kubelet is the Node %s, and not %s: correct its address, or set its "+
			"kubeadm_leave_node_name", l.Host.Node.Name, l.Node)
	}
	return "", nil
}

func (s Situation) nodeOf(d Departure) *kube.Node {
	nodes, _ := match.Nodes([]match.Signs{{Name: d.Name, Node: d.Node, Addresses: d.Addresses}}, s.Nodes)
	return nodes[d.Name]
}

// memberOf lets the remaining hosts claim their members first, since one may have taken over the leaver's address.
func (s Situation) memberOf(l Leaver, d Departure) *etcd.Member {
	if s.Etcd == nil {
		return nil
	}
	var hosts []match.Signs
	for _, name := range slices.Sorted(maps.Keys(s.Remaining)) {
		if other := s.Remaining[name]; other.HasEtcdPod {
			signs := other.ForMatch(survey.MainEtcd, "")
			signs.Name, signs.MemberID = name, other.MemberID
			hosts = append(hosts, signs)
		}
	}
	own := match.Signs{Name: d.Name, Node: d.Node, Addresses: d.Addresses, IsStacked: s.IsStacked}
	if d.Retires {
		own.MemberID = l.Host.MemberID
	}
	// A worker may have the address of a dead control-plane host, and has no stacked member for that.
	if hasPod := d.Retires && l.Host.HasEtcdPod; s.IsStacked && !d.WasControlPlane && !hasPod {
		own.Addresses = nil
	}
	members, _ := match.Members(append(hosts, own), s.Etcd.Members)
	if member, isMember := members[d.Name]; isMember {
		return &member
	}
	return nil
}

func (s Situation) checkQuorum(departures []Departure) error {
	if s.Etcd == nil {
		return nil
	}
	after := etcd.Cluster{Members: slices.Clone(s.Etcd.Members)}
	for _, d := range departures {
		if d.Member == nil {
			continue
		}
		if err := after.MayRemove(*d.Member); err != nil {
			return fmt.Errorf("%s: %w. Bring the other members back first, or let the dead ones leave too", d.Name, err)
		}
		after.Members = slices.DeleteFunc(after.Members, func(m etcd.Member) bool { return m.ID == d.Member.ID })
	}
	return nil
}
