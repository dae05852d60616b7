// Package etcdhosts is what the roles etcd_members, etcd_snapshot and etcd_restore share: they inspect
// each member's host in one session, and two of them carry snapshots between machines.
package etcdhosts

import (
	"errors"
	"path/filepath"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/system/etcdhost"
	"keelson/modules/surveying"
)

// Inspection is the part of a request that each of their inspections has.
type Inspection struct{ surveying.Addressed }

// Survey returns the host's entry, with its members and what they say.
func (i Inspection) Survey(w *runner.Work, units ...etcdhost.Unit) survey.Host {
	return i.Take(w.Run, survey.ThisMachine(), survey.Sections{Members: units, AsksMembers: true})
}

// Tell passes on what came of a step on a member.
func Tell(w *runner.Work, outcome etcdhost.Outcome, err error) error {
	if outcome.Warning != "" {
		w.Warnf("%s", outcome.Warning)
	}
	text := strings.TrimSuffix(w.Label+". "+outcome.Note, ". ")
	if err != nil {
		text = "not finished: " + text
	}
	if outcome.Changed {
		w.Did(text)
	}
	return err
}

// EffectOf returns that of an action which is a check, or a change, or neither.
func EffectOf(isCheck, changes bool) runner.Effect {
	switch {
	case isCheck:
		return runner.Looks
	case changes:
		return runner.Changes
	}
	return runner.Accompanies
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
