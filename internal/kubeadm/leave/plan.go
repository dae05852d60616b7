package leave

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/etcd"
	"keelson/internal/kube"
	"keelson/internal/kubeadm/repoint"
)

// Leaver is a host that the user named.
type Leaver struct {
	Name         string
	Node         string // as the inventory has it; empty where it leaves the name to the host
	Addresses    repoint.Names
	InInventory  bool
	ControlPlane bool   // in the inventory
	Loss         string // why it did not answer
	Host         Host
}

// Consent is what the user has agreed to.
type Consent struct{ Dead, BarePods, EmptyDirs bool }

// Situation is everything that the plan depends on.
type Situation struct {
	Leavers   []Leaver
	Remaining map[string]Host // the control-plane hosts that stay and answered
	Consent   Consent

	Pins      []string
	Nodes     []*kube.Node
	IsStacked bool
	Etcd      *etcd.Cluster // nil when it was not asked, or is external and did not answer
}

// Departure is what becomes of one host.
type Departure struct {
	Name, Node      string
	HasNode         bool
	WasControlPlane bool
	Addresses       repoint.Names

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
	return departures, s.checkQuorum(departures)
}

func (s Situation) depart(l Leaver) (Departure, error) {
	absence, err := s.absence(l)
	if err != nil {
		return Departure{}, err
	}
	d := Departure{Name: l.Name, Node: l.Node, Addresses: l.Addresses, Retires: absence == ""}
	if d.Retires {
		d.Node, d.KubeletRuns = cmp.Or(l.Host.Node, l.Node), l.Host.KubeletRuns
		if l.Host.APIServer != nil {
			d.WasControlPlane, d.Addresses = true, append(slices.Clone(d.Addresses), l.Host.APIServer.Address)
		}
	}
	node := s.nodeOf(l, d.Node)
	if d.HasNode = node != nil; d.HasNode {
		d.Node, d.Addresses = node.Metadata.Name, slices.Concat(d.Addresses, node.Addresses())
	}
	for name, other := range s.Remaining {
		if other.Node != "" && other.Node == d.Node {
			return d, fmt.Errorf("its Node %s is that of the host %s: name that host if it is to leave", d.Node, name)
		}
	}
	if s.IsStacked {
		d.Member = s.memberOf(d)
	} else {
		d.ExternalMember = s.memberOf(d)
	}
	d.WasControlPlane = d.WasControlPlane || l.ControlPlane || node.IsControlPlane() || d.Member != nil
	d.Drains = d.HasNode && d.Retires && l.Host.Node != ""
	d.IsDead = d.HasNode && !d.Drains || d.Member != nil && !d.Retires
	if !d.IsDead {
		return d, nil
	}
	absence = cmp.Or(absence, "its kubelet has no certificate for that Node")
	const advice = "Let Ansible reach the host under this name, or switch it off and run again a minute later"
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
	isOurs := slices.ContainsFunc(l.Host.Pins, func(pin string) bool { return slices.Contains(s.Pins, pin) })
	isMisnamed := l.Host.Node != "" && l.Node != "" && l.Host.Node != l.Node
	switch {
	case l.Loss != "":
		return "it does not answer (" + strings.Join(strings.Fields(l.Loss), " ") + ")", nil
	case !l.InInventory && (!isOurs || l.Host.Node != cmp.Or(l.Node, strings.ToLower(l.Name))):
		return "the machine that answers to this name is not that Node", nil
	case len(l.Host.Pins) > 0 && !isOurs:
		return "", errors.New("it belongs to another cluster: correct its address, or take it out of the inventory")
	case isMisnamed:
		return "", fmt.Errorf("its kubelet is the Node %s, and not %s: correct its address, or set its "+
			"kubeadm_leave_node_name", l.Host.Node, l.Node)
	}
	return "", nil
}

// nodeOf goes by the host's address only where nothing says what its Node is called.
func (s Situation) nodeOf(l Leaver, name string) *kube.Node {
	var atItsAddress []*kube.Node
	for _, node := range s.Nodes {
		if node.Metadata.Name == cmp.Or(name, strings.ToLower(l.Name)) {
			return node
		}
		if name == "" && l.Addresses.HasAny(node.Addresses()) {
			atItsAddress = append(atItsAddress, node)
		}
	}
	if len(atItsAddress) != 1 {
		return nil
	}
	return atItsAddress[0]
}

// memberOf passes over a stacked member at a remaining host's address, which that host may have taken over.
func (s Situation) memberOf(d Departure) *etcd.Member {
	if s.Etcd == nil {
		return nil
	}
	var taken repoint.Names
	for _, other := range s.Remaining {
		if other.HasEtcdPod && other.APIServer != nil {
			taken = append(taken, other.APIServer.Address)
		}
	}
	for _, member := range s.Etcd.Members {
		at := repoint.HostsOf(member.PeerURLs...)
		isNamed := member.Name == cmp.Or(d.Node, d.Name)
		if (isNamed || d.Addresses.HasAny(at)) && !taken.HasAny(at) {
			return &member
		}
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
