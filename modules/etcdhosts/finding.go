// Package etcdhosts is what the roles etcd_members, etcd_snapshot and etcd_restore share: they inspect
// each member's host in one session, and two of them carry snapshots between machines.
package etcdhosts

import (
	"errors"
	"path/filepath"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/system/etcdhost"
	"keelson/modules/surveying"
)

// Assignment is a message for each host that is to be inspected. Other hosts are never contacted.
type Assignment struct{}

// Outside is the reply of a role's first operation.
type Outside struct {
	Hosts []string `json:"outside"` // those to inspect by delegation, as they are not in the batch
}

// Assign has these hosts inspected.
func Assign(run *operation.Run, inventory operation.Inventory, hosts []string) (Outside, error) {
	if len(inventory.Etcd) == 0 {
		return Outside{}, errors.New("the inventory has no etcd member: " +
			"put hosts in the group etcd, or name your group in keelson_etcd_group")
	}
	for _, host := range hosts {
		run.Send(host, Assignment{})
	}
	return Outside{operation.Without(hosts, inventory.Batch)}, nil
}

// Inspection is the part of a request that every role's inspection has.
type Inspection struct {
	Assignment Assignment `from:"mail"`
	surveying.Addressed
}

// Survey returns the host's entry, with its members and what they say.
func (i Inspection) Survey(run *operation.Run, units ...etcdhost.Unit) survey.Host {
	return i.Take(run, survey.ThisMachine(), survey.Sections{Members: units, AsksMembers: true})
}

// Members returns the hosts' shares of one cluster. A mistake in the inventory's addresses is an error.
func Members(names []string, unit string, entryOf func(host string) survey.Host) (hosts []etcdhost.Host, err error) {
	for _, name := range names {
		entry := entryOf(name)
		if entry.Addresses.Mistake != "" {
			return nil, errors.New(entry.Addresses.Mistake)
		}
		hosts = append(hosts, entry.Member(unit))
	}
	return hosts, nil
}

// StackedManifest returns where kubeadm writes the manifest of a stacked member.
func StackedManifest(manifestDir string) string {
	return filepath.Join(ansible.ExpandPath(manifestDir), "etcd.yaml")
}
