package survey

import (
	"strings"
	"testing"

	"keelson/internal/system/etcdhost"
)

type answer struct {
	Host
	Own int
}

func TestEveryInvitedHostHasAnEntryAndNoOther(t *testing.T) {
	entries, err := Complete([]string{"a", "b", "a"}, map[string]answer{"a": {Host{MachineID: "1"}, 7}, "c": {}})
	if err != nil || len(entries) != 2 || entries["a"].Own != 7 || entries["a"].Unknown() != "" {
		t.Fatalf("got %+v, %v", entries, err)
	}
	if silent := entries["b"].Member(MainEtcd); silent.Name != "b" || !silent.IsLost || silent.Silent == "" {
		t.Errorf("got %+v", silent)
	}
}

func TestTwoNamesOfOneMachineAreRefused(t *testing.T) {
	read := func(units ...etcdhost.Unit) answer { return answer{Host: Host{MachineID: Machine{}.ID(units...)}} }
	usual := etcdhost.Unit{Name: "etcd", EnvFile: "/etc/etcd.env", StartCommand: "systemctl start etcd"}
	answers := map[string]answer{"a": read(), "b": read(usual), "own files": read(etcdhost.Unit{EnvFile: "/b.env"})}
	if _, err := Complete([]string{"a", "own files"}, answers); err != nil {
		t.Error(err)
	}
	if _, err := Complete([]string{"a", "b"}, answers); err == nil || !strings.Contains(err.Error(), "a and b are one") {
		t.Errorf("got %v", err)
	}
}
