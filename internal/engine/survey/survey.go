// Package survey is the one picture of a cluster's hosts, from which every job plans.
//
// A job names the [Sections] that it needs, and [Machine.Read] fills those on each host, in one session. [Complete]
// then gives every invited host an entry: what it has, or why that is not known. The package match ties members
// and Nodes to the entries.
package survey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/match"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kubeadm/pointers"
)

// Sections are the parts of a [Host] that a job needs.
type Sections struct {
	Identity     bool
	Kubelet      bool
	ControlPlane bool
	Kubeconfigs  bool
	Members      []etcdhost.Unit
	AsksMembers  bool // beside their settings and their data, what they say of their clusters
}

// Host is one host's entry. It holds no secret, and a section that was not asked for is empty.
type Host struct {
	Name      string
	Loss      string   // why it was not reached; only its addresses are known then
	Problems  []string // what could not be read
	MachineID string   // equal for two hosts only when they are one machine, with the same files

	Addresses Addresses
	Node      Node
	ControlPlane
	Kubeconfigs []pointers.Kubeconfig
	Members     map[string]etcdhost.Observation // by unit
}

// Entry lets [Complete] find the entry within a job's own type.
func (h *Host) Entry() *Host { return h }

// Note records that something could not be read. It takes nil too.
func (h *Host) Note(err error) {
	if err != nil && !slices.Contains(h.Problems, ansible.Explain(err)) {
		h.Problems = append(h.Problems, ansible.Explain(err))
	}
}

// Problem is all that could not be read, as one text.
func (h Host) Problem() string { return strings.Join(h.Problems, "; ") }

// Unknown says why the entry is not whole, or nothing when it is.
func (h Host) Unknown() string { return cmp.Or(h.Loss, h.Problem()) }

// Member returns what the inventory wants of the host in one cluster of etcd, with what it has.
func (h Host) Member(unit string) etcdhost.Host {
	member := etcdhost.Host{Name: h.Name, Silent: h.Unknown(), IsLost: h.Loss != "", Wanted: h.Addresses.Wanted[unit]}
	if member.Silent == "" {
		member.Observation = h.Members[unit]
	}
	return member
}

// ForMatch returns the host's signs, with those of its member in one cluster of etcd.
// The Node's name is the inventory's, over which the host's own word wins.
func (h Host) ForMatch(unit, nodeName string) match.Signs {
	member := etcdhost.Host{Name: h.Name, Wanted: h.Addresses.Wanted[unit], Observation: h.Members[unit]}
	signs := member.ForMatch()
	signs.Addresses, signs.Node = slices.Clone(h.Addresses.All), cmp.Or(h.Node.Name, nodeName)
	if h.APIServer != nil && h.APIServer.Address != "" {
		signs.Addresses = append(signs.Addresses, h.APIServer.Address)
	}
	return signs
}

// Complete returns an entry for each invited host, and for no other. It refuses two names of one machine,
// since a job would count that machine twice, and might take it for another that it is to remove.
func Complete[Answer any, Pointer interface {
	*Answer
	Entry() *Host
}](invited []string, answers map[string]Answer) (map[string]Answer, error) {
	entries, names := map[string]Answer{}, map[string][]string{} // the second by machine
	for _, name := range invited {
		answer, hasAnswered := answers[name]
		entry := Pointer(&answer).Entry()
		if entry.Name = name; !hasAnswered {
			entry.Loss = "it failed earlier in this play, or its inspection did"
		}
		if _, isRepeated := entries[name]; !isRepeated && entry.MachineID != "" {
			names[entry.MachineID] = append(names[entry.MachineID], name)
		}
		entries[name] = answer
	}
	for _, name := range invited {
		answer := entries[name]
		if twins := names[Pointer(&answer).Entry().MachineID]; len(twins) > 1 {
			return nil, fmt.Errorf("%s are one machine, so nothing was changed. Give a machine one name in the "+
				"inventory, and check each one's ansible_host and ansible_connection", strings.Join(twins, " and "))
		}
	}
	return entries, nil
}
