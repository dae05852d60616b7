// Package repoint makes a cluster's pointers follow the inventory. The package pointers reads them.
//
// There are two kinds. Lists of etcd's members (members.go) are in each API server's manifest (apiserver.go) and in
// the ConfigMap kubeadm-config. The address of an API server is in the ConfigMaps (stored.go) and in each host's
// kubeconfigs (kubeconfigs.go), and is replaced only when its host is known to have left (departed.go).
package repoint

import (
	"context"
	"fmt"
	"net"

	"keelson/internal/engine/match"
	"keelson/internal/engine/survey"
	"keelson/internal/system/etcd"
)

const apiServerPod = "kube-apiserver"

// Machine is everything outside this process. Tests fill it with fakes.
type Machine struct {
	survey.Machine
	LookupHost      func(ctx context.Context, name string) ([]string, error)
	HoldsKubernetes func(etcd.Client, context.Context) (bool, error)
	CompareData     func(*etcd.Cluster, context.Context) etcd.Comparison
}

// ThisMachine returns the real host.
func ThisMachine() Machine { return On(survey.ThisMachine()) }

// On completes a machine with the real host's other parts.
func On(machine survey.Machine) Machine {
	return Machine{
		Machine:    machine,
		LookupHost: net.DefaultResolver.LookupHost, HoldsKubernetes: etcd.Client.HoldsKubernetes,
		CompareData: (*etcd.Cluster).CompareData,
	}
}

// Change is one setting that gets another value.
type Change struct{ Where, From, To string }

func (c Change) String() string { return fmt.Sprintf("%s: %s, in place of %s", c.Where, c.To, c.From) }

// Sections are those of the survey that say where a host points.
func Sections() survey.Sections {
	return survey.Sections{Identity: true, ControlPlane: true, Kubeconfigs: true}
}

// Inspection is where one host points.
type Inspection struct {
	survey.Host
	IsHalfway bool     // a run was killed while it restarted its API server
	ToRestart []string // the programs whose kubeconfig a killed run has changed
}

// Inspect adds to this host's entry.
func (m Machine) Inspect(entry survey.Host) Inspection {
	host := Inspection{Host: entry}
	if entry.Loss == "" {
		notes, err := m.readJournal()
		host.Note(err)
		host.IsHalfway, host.ToRestart = notes.OldLists != nil, notes.ToRestart
	}
	return host
}

func isLoopback(url string) bool { return match.IsLoopback(match.HostOf(url)) }
