package etcdhost

import (
	"maps"
	"testing"

	"keelson/internal/system/etcd"
)

func hostAt(name, address string, settings Settings) Host {
	return Host{
		Name: name, Observation: Observation{Settings: settings, Addresses: []string{address}},
		Wanted: Wanted{Bind: address, Access: address, Client: address, Names: []string{address, name}},
	}
}

var first = Settings{
	Name: "etcd1", DataDir: "/var/lib/etcd", CertFile: "/ssl/member-e1.pem", KeyFile: "/ssl/member-e1-key.pem",
	PeerURLs: "https://10.0.0.1:2380", ClientURLs: "https://10.0.0.1:2379", ListenPeers: "https://0.0.0.0:2380",
	ListenClients: "https://10.0.0.1:2379,https://127.0.0.1:2379", "ETCD_LOG_LEVEL": "info",
}

func TestMissingSettingsAreMadeFromAnotherMembers(t *testing.T) {
	model := hostAt("e1", "10.0.0.1", first.With(Settings{ForceNewCluster: "true"}))
	got := hostAt("e2", "fd00::2", nil).SettingsLike(model, "e2")
	want := first.With(Settings{
		Name: "e2", CertFile: "/ssl/member-e2.pem", KeyFile: "/ssl/member-e2-key.pem",
		PeerURLs: "https://[fd00::2]:2380", ClientURLs: "https://[fd00::2]:2379",
		ListenClients: "https://[fd00::2]:2379,https://127.0.0.1:2379", InitialCluster: "", InitialState: "existing",
	})
	if !maps.Equal(got, want) {
		t.Error(got)
	}
}

func TestOnlyAnAddressThatTheHostHasLeftIsReplaced(t *testing.T) {
	moved := hostAt("e1", "10.0.0.9", first)
	if edits := first.Lacks(moved.Readdressed()); len(edits) != 3 || edits[PeerURLs] != "https://10.0.0.9:2380" {
		t.Error(edits)
	}
	// With no `ip` in the inventory, the default route says nothing of a member on a second interface.
	moved.Addresses = append(moved.Addresses, "10.0.0.1")
	if edits := first.Lacks(moved.Readdressed()); len(edits) != 0 {
		t.Error(edits)
	}
	moved.Wanted.Stated = true
	if !moved.HasLeft(first.URLs(PeerURLs)) || moved.HasLeft([]string{"https://etcd.example:2380"}) {
		t.Error("a stated address moves a member, unless that goes by a name")
	}
}

func TestTwoPeersNeverShareAName(t *testing.T) {
	got := InitialClusterOf([]etcd.Member{
		{Name: "etcd2", PeerURLs: []string{"a"}}, {Name: "etcd2", PeerURLs: []string{"b"}}, {PeerURLs: []string{"c"}},
	})
	if got != "etcd2=a,keelson-peer-1=b,keelson-peer-2=c" {
		t.Error(got)
	}
}
