package etcdrestore

import (
	"fmt"
	"net"
	"slices"
	"testing"

	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

func TestEverySourceNamesOutsiders(t *testing.T) {
	at := func(id uint64, name string, number int) []etcd.Member {
		return []etcd.Member{{ID: id, Name: name, PeerURLs: []string{fmt.Sprintf("https://192.0.2.%d:2380", number)}}}
	}
	member := etcdhost.Host{Name: "e1", Wanted: etcdhost.Wanted{Names: []string{"192.0.2.1"}}}
	member.Data.MemberID = 1
	member.Settings = etcdhost.Settings{etcdhost.InitialCluster: "a=https://192.0.2.1:2380,d=https://192.0.2.4:2380"}
	r := Request{Members: []etcdhost.Host{member}, Surveys: map[string]Survey{"e1": {Peers: at(2, "b", 2)}}}
	r.Off, r.Unrelated = []string{"d"}, []string{"192.0.2.5"}
	var got string
	for _, outsider := range r.outsiders(slices.Concat(at(3, "c", 3), at(1, "moved", 9), at(5, "e", 5))) {
		got += fmt.Sprint(outsider, outsider.IsOff, "; ")
	}
	if got != "b at 192.0.2.2 false; c at 192.0.2.3 false; moved at 192.0.2.9 true; d at 192.0.2.4 true; " {
		t.Error(got)
	}
}

func TestOnlyAClosedPortProvesAnOutsiderStopped(t *testing.T) {
	listen := func() (net.Listener, []string) {
		door, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { door.Close() })
		return door, []string{"https://" + door.Addr().String()}
	}
	_, open := listen()
	door, closed := listen()
	door.Close()
	silent := []string{"https://127.0.0.1:99999"}
	wantError(t, checkStopped([]Outsider{{Address: "a", URLs: open, IsOff: true}}), "second cluster: a. Stop them")
	wantError(t, checkStopped([]Outsider{
		{Address: "a", URLs: silent, IsOff: true}, {Address: "b", URLs: closed}, {Address: "c", URLs: silent},
	}), "-e etcd_restore_off=a,c")
	if err := checkStopped([]Outsider{{URLs: closed}, {URLs: silent, IsOff: true}}); err != nil {
		t.Error(err)
	}
}
