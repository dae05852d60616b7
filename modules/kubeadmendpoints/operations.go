// Package kubeadmendpoints has the operations of the role kubeadm_endpoints.
//
// Every host is inspected. One control-plane host, the admin, then asks etcd and plans the API servers' restarts.
// After those it updates the ConfigMaps, and tells each host which kubeconfigs to move.
//
// No operation on a host fails its task, since the other hosts of the play would go on. It files an outcome, and
// after a failure there the later ones do nothing. The last operation fails the run, once.
package kubeadmendpoints

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/base/pki"
	"keelson/internal/engine/operation"
	"keelson/internal/job/repoint"
	"keelson/modules/surveying"
)

// Operations are in the order in which the role runs them.
var Operations = machines(func(string) repoint.Machine { return repoint.ThisMachine() }).operations()

// machines returns the machine of an inventory host. Outside tests, that is the one that we run on.
type machines func(host string) repoint.Machine

const prefix = "kubeadm_endpoints."

func (m machines) operations() []*operation.Operation {
	onController := func(verb string) operation.Spec {
		return operation.Spec{Name: prefix + verb, Place: operation.OnController}
	}
	onHost := func(verb string) operation.Spec {
		return operation.Spec{Name: prefix + verb, Place: operation.OnHost, HandlesLoss: true}
	}
	first := onController("begin")
	first.Order = operation.Begins
	return []*operation.Operation{
		operation.Define(first, begin),
		operation.Define(onHost("inspect"), m.inspect),
		operation.Define(onController("choose"), choose),
		operation.Define(onHost("plan_restarts"), m.planRestarts),
		operation.Define(onHost("restart"), m.restart),
		operation.Define(onHost("store"), m.store),
		operation.Define(onHost("move"), m.move),
		operation.Define(onHost("follow_proxy"), m.followProxy),
		operation.Define(onController("report"), report),
	}
}

// Leaving is what the role kubeadm_leave says of the hosts that it removes.
type Leaving struct {
	Hosts []string `arg:"hosts" json:"hosts"` // their inventory names
	Dead  []string `arg:"dead" json:"dead"`
	Names []string `arg:"names" json:"names"` // the Nodes' names and the addresses of those of the control plane
}

type beginRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Own       struct {
		Leaving  Leaving       `arg:"__kubeadm_endpoints_leaving"`
		Departed []string      `arg:"kubeadm_endpoints_departed" doc:"Addresses or DNS names of control-plane hosts that have left. It is needed only for a host whose Node was deleted by something other than C(kubeadm_leave), since its address then looks like a load balancer's."`
		Timeout  ansible.Limit `arg:"kubeadm_endpoints_timeout" default:"180s" doc:"How long to wait for each API server, in seconds or as text such as C(3m)."`
	} `from:"variables" of:"target"`
}

type beginReply struct {
	HasWork bool     `json:"has_work"`
	Locate  []string `json:"locate"`  // the hosts whose addresses are needed
	Outside []string `json:"outside"` // the hosts to inspect that are not in the play
}

// job is a message: the run's settings.
type job struct {
	Leaving  Leaving
	Departed []string
	Limit    time.Duration
}

// invitation is a message: the host is to be inspected.
type invitation struct{}

func begin(run *operation.Run, r *beginRequest) (beginReply, error) {
	for _, name := range r.Own.Departed {
		if _, isName := pki.CanonicalName(name); !isName {
			return beginReply{}, fmt.Errorf("kubeadm_endpoints_departed has %q: give an address or a DNS name, with no port",
				name)
		}
	}
	run.Send(operation.Everyone, job{r.Own.Leaving, r.Own.Departed, r.Own.Timeout.Value()})
	hosts := operation.Without(r.Inventory.Cluster, r.Own.Leaving.Hosts)
	for _, host := range hosts {
		run.Send(host, invitation{})
	}
	placed := slices.Concat(r.Inventory.Etcd, operation.Without(r.Inventory.ControlPlane, r.Inventory.Etcd))
	return beginReply{
		HasWork: len(r.Inventory.ControlPlane) > 0,
		Locate:  operation.Without(placed, r.Own.Leaving.Dead),
		Outside: operation.Without(hosts, r.Inventory.Batch),
	}, nil
}

type inspectRequest struct {
	surveying.Placed
	Invitation invitation `from:"mail"`
}

// finding is a message: where a host points, or why that is not known.
type finding struct {
	repoint.Inspection
	LocalProxy proxyFinding
}

// at returns the target's machine, with the inventory's folders.
func (m machines) at(run *operation.Run, placed surveying.Placed) repoint.Machine {
	machine := m(run.Host)
	machine.Layout = placed.Layout(machine.Layout)
	return machine
}

func (m machines) inspect(run *operation.Run, r *inspectRequest) (operation.Reply, error) {
	run.Send(run.Host, look(run, m.at(run, r.Placed)))
	return operation.Reply{}, nil
}

func look(run *operation.Run, machine repoint.Machine) finding {
	found := finding{Inspection: machine.Inspect(surveying.Take(run, machine.Machine, repoint.Sections()))}
	if run.Loss == "" {
		found.LocalProxy = readProxy(machine)
	}
	return found
}

// outcome is a message: what has been done on a host. The admin's has the ConfigMaps too.
type outcome struct {
	Changes []string
	Failure string
}

// step does one piece of work for a host, and adds it to the host's outcome.
func step(run *operation.Run, earlier *outcome, work func() ([]repoint.Change, error)) operation.Reply {
	var changes []repoint.Change
	err := errors.New("it can no longer be reached: " + run.Loss)
	if run.Loss == "" {
		changes, err = work()
	}
	if earlier == nil {
		earlier = &outcome{}
	}
	for _, change := range changes {
		earlier.Changes = append(earlier.Changes, change.String())
		run.AddDiff(run.Host+": "+change.Where, change.From+"\n", change.To+"\n")
	}
	if err != nil {
		earlier.Failure = ansible.Explain(err)
		run.Answer(prefix+"restart", operation.Everyone, operation.Reply{})
		run.Answer(prefix+"store", operation.Everyone, storeReply{Outside: []string{}})
	}
	run.Send(run.Host, earlier)
	return operation.Reply{Changed: len(changes) > 0}
}
