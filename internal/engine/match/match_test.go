package match

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/system/etcd"
	"keelson/internal/system/kube"
)

func TestAMemberIsTheHostsWithTheSurestSign(t *testing.T) {
	members := []etcd.Member{
		{ID: 1, Name: "a", PeerURLs: []string{"https://[FD00:0::1]:2380"}},
		{ID: 2, Name: "b", PeerURLs: []string{"https://B.example.org:2380"}, ClientURLs: []string{"https://10.0.0.2:2379"}},
	}
	at := func(address string) Names { return Names{address} }
	for name, c := range map[string]struct {
		hosts []Signs
		want  map[string]uint64
	}{
		"any spelling of an address": {
			[]Signs{{Name: "x", Addresses: at("fd00::1")}, {Name: "y", Addresses: at("b.example.org.")}},
			map[string]uint64{"x": 1, "y": 2},
		},
		"its own word, before another host's address": {
			[]Signs{{Name: "x", Addresses: at("fd00::1")}, {Name: "y", MemberID: 1}}, map[string]uint64{"y": 1},
		},
		"a whole URL, before an address": {
			[]Signs{{Name: "x", Addresses: at("10.0.0.2")}, {Name: "y", URLs: []string{"https://10.0.0.2:2379"}}},
			map[string]uint64{"y": 2},
		},
		"a name only where there is no address": {
			[]Signs{{Name: "a", Addresses: at("10.0.0.9")}, {Name: "b"}}, map[string]uint64{"b": 2},
		},
		"a stacked member's name": {
			[]Signs{{Name: "x", Node: "a", Addresses: at("10.0.0.9"), IsStacked: true}}, map[string]uint64{"x": 1},
		},
		"its former settings": {
			[]Signs{{Name: "x", Addresses: at("10.0.0.9"), Former: members[0]}}, map[string]uint64{"x": 1},
		},
	} {
		byHost, unclaimed := Members(c.hosts, members)
		got := map[string]uint64{}
		for host, member := range byHost {
			got[host] = member.ID
		}
		if diff := cmp.Diff(c.want, got); diff != "" || len(got)+len(unclaimed) != len(members) {
			t.Errorf("%s: %s, and %v is unclaimed", name, diff, unclaimed)
		}
	}
}

func TestANodeGoesByItsAddressOnlyWhereNothingNamesIt(t *testing.T) {
	var nodes []*kube.Node
	for _, pair := range [][2]string{
		{"a", "10.0.0.1"}, {"b", "10.0.0.2"}, {"c", "10.0.0.3"}, {"d", "10.0.0.4"}, {"e", "10.0.0.4"},
	} {
		node := &kube.Node{Metadata: kube.Metadata{Name: pair[0]}}
		node.Status.Addresses = []kube.NodeAddress{{Address: pair[1]}}
		nodes = append(nodes, node)
	}
	byHost, unclaimed := Nodes([]Signs{
		{Name: "A"}, {Name: "named", Node: "a"}, {Name: "B"}, {Name: "placed", Addresses: Names{"10.0.0.3"}},
		{Name: "gone", Node: "z", Addresses: Names{"10.0.0.2"}}, {Name: "doubtful", Addresses: Names{"10.0.0.4"}},
	}, nodes)
	want := map[string]*kube.Node{"named": nodes[0], "B": nodes[1], "placed": nodes[2]}
	if diff := cmp.Diff(want, byHost) + cmp.Diff(nodes[3:], unclaimed); diff != "" {
		t.Error(diff)
	}
}

func TestAnEmptyOverrideLeavesTheNameToTheHost(t *testing.T) {
	got := []string{
		NodeName("W1", "", nil), NodeName("w1", " Own ", new("other")), NodeName("w1", "", new("other")),
		NodeName("w1", "", new(" ")),
	}
	if diff := cmp.Diff([]string{"w1", "own", "other", ""}, got); diff != "" {
		t.Error(diff)
	}
}
