package kubeadmleave

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/leave"
	"keelson/modules/surveying"
)

type actions struct {
	inspect       runner.Action[place, leave.Leaver]
	plan          runner.Action[planOrder, []leave.Departure]
	drain         runner.Action[adminOrder, runner.Nothing]
	removeMembers runner.Action[adminOrder, leave.Retirement]
	retire        runner.Action[leave.Retirement, leave.Work]
	deleteNodes   runner.Action[adminOrder, runner.Nothing]
}

// machines returns the machine of an inventory host. Outside tests, that is the one that we run on.
type machines func(host string) leave.Machine

func newActions(m machines) actions {
	return actions{
		runner.NewAction(operation.Spec{Name: "kubeadm_leave.inspect", HandlesLoss: true}, runner.Looks, m.inspect),
		runner.NewAction(operation.Spec{Name: "kubeadm_leave.plan"}, runner.Looks, m.plan),
		runner.NewAction(operation.Spec{Name: "kubeadm_leave.drain"}, runner.Predicts, m.drain),
		runner.NewAction(operation.Spec{Name: "kubeadm_leave.remove_members"}, runner.Predicts, m.removeMembers),
		runner.NewAction(operation.Spec{Name: "kubeadm_leave.retire"}, runner.Predicts, m.retire),
		runner.NewAction(operation.Spec{Name: "kubeadm_leave.delete_nodes"}, runner.Predicts, m.deleteNodes),
	}
}

func (a actions) operations() []*operation.Operation {
	return []*operation.Operation{
		a.inspect.Operation, a.plan.Operation, a.drain.Operation, a.removeMembers.Operation, a.retire.Operation,
		a.deleteNodes.Operation,
	}
}

// at returns the step's machine, with the inventory's folders.
func (m machines) at(w *runner.Work, placed *surveying.Placed) leave.Machine {
	machine := m(w.Host)
	machine.Layout = placed.Layout(machine.Layout)
	return machine
}

// note records a change, which a diff shows as a thing that goes from one state to another.
func note(w *runner.Work, host, thing, from, to string) {
	w.AddDiff(host+": "+thing, from+"\n", to+"\n")
	w.DidAbout(host, thing+": "+to)
}

// place is a host's, in the inventory.
type place struct{ InInventory, ControlPlane bool }

type inspectRequest struct {
	surveying.Addressed
	surveying.Placed
	Own hostSettings `from:"variables" of:"target"`
}

func (m machines) inspect(w *runner.Work, r *inspectRequest, at place) (leave.Leaver, error) {
	machine := m.at(w, &r.Placed)
	sections := survey.Sections{Kubelet: true, ControlPlane: true}
	found := leave.Leaver{
		Name: w.Host, Node: strings.ToLower(w.Host), InInventory: at.InInventory, ControlPlane: at.ControlPlane,
		Host: machine.Inspect(context.Background(), r.Take(w.Run, machine.Machine.Machine, sections)),
	}
	if found.InInventory {
		found.Node = match.NodeName(w.Host, r.Own.NodeName, r.Own.OverrideHostname)
	} else { // its variables are only those of the group "all", and the machine that answered may be any
		found.Host.Addresses, found.Host.MachineID = survey.Addresses{}, ""
	}
	return found, nil
}

// adminOrder is what each of the admin's actions gets.
type adminOrder struct {
	Remaining  map[string]leave.Inspection
	APITimeout time.Duration
	Drain      leave.Drain
	Departures []leave.Departure
}

type planOrder struct {
	adminOrder
	Leavers []leave.Leaver
	Cluster []string
}

func (m machines) plan(w *runner.Work, placed *surveying.Placed, order planOrder) (all []leave.Departure, err error) {
	ctx := context.Background()
	cluster, err := m.at(w, placed).Connect(ctx, order.Remaining, order.APITimeout)
	if err == nil {
		all, err = cluster.Plan(ctx, order.Leavers, order.Cluster, order.Drain.Consent)
	}
	if err != nil {
		return nil, fmt.Errorf("Nothing was changed. %w", err)
	}
	return all, nil
}

// task is one piece of the admin's work for one host.
type task func(context.Context, *leave.Cluster, leave.Departure) error

// forEach does each task for every host in turn. The first failure ends it.
func (m machines) forEach(w *runner.Work, placed *surveying.Placed, order adminOrder, tasks ...task) error {
	ctx := context.Background()
	cluster, err := m.at(w, placed).Connect(ctx, order.Remaining, order.APITimeout)
	if err != nil {
		return err
	}
	for _, do := range tasks {
		for _, d := range order.Departures {
			if err := do(ctx, cluster, d); err != nil {
				return fmt.Errorf("%s has not left: %w", d.Name, err)
			}
		}
	}
	return nil
}

// drain cordons every Node first, so that no pod moves to one that is next.
func (m machines) drain(w *runner.Work, placed *surveying.Placed, order adminOrder) (runner.Nothing, error) {
	order.Departures = slices.DeleteFunc(order.Departures, func(d leave.Departure) bool { return !d.Drains })
	cordon := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure) error {
		changed, err := cluster.Cordon(ctx, d.Node, w.Check)
		if changed && err == nil {
			note(w, d.Name, "the Node "+d.Node, "schedulable", "cordoned")
		}
		return err
	}
	evict := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure) error {
		evicted, err := cluster.Drain(ctx, d, order.Drain, w.Check)
		if evicted != nil {
			note(w, d.Name, "the pods "+strings.Join(evicted, ", "), "on "+d.Node, "evicted")
		}
		return err
	}
	return runner.Nothing{}, m.forEach(w, placed, order, cordon, evict)
}

// removeMembers replies with what the hosts are to do next, so that none stops while it is still a member.
func (m machines) removeMembers(w *runner.Work, placed *surveying.Placed, order adminOrder,
) (next leave.Retirement, err error) {
	record := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure) error {
		if next = cluster.Retirement(); w.Check || !d.IsInCluster() {
			return nil
		}
		return cluster.NoteDeparture(ctx, d)
	}
	remove := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure) (err error) {
		if d.Member != nil && !w.Check {
			err = cluster.RemoveMember(ctx, *d.Member)
		}
		if d.Member != nil && err == nil {
			note(w, d.Name, fmt.Sprint("the etcd member ", d.Member), "listed", "removed")
		}
		return err
	}
	err = m.forEach(w, placed, order, record, remove)
	return next, err
}

func (m machines) retire(w *runner.Work, placed *surveying.Placed, order leave.Retirement) (leave.Work, error) {
	ctx, machine := context.Background(), m.at(w, placed)
	work, err := machine.PlanRetirement(ctx, order)
	if err == nil && !w.Check {
		err = machine.Retire(ctx, work)
	}
	if err != nil {
		return leave.Work{}, err
	}
	if work.StopsKubelet {
		note(w, w.Host, "kubelet", "in use", "stopped and disabled")
	}
	if work.Pods != nil {
		note(w, w.Host, strings.Join(work.Pods, ", "), "in use", "stopped")
	}
	if work.Delete != nil {
		note(w, w.Host, strings.Join(work.Delete, ", "), "present", "deleted, since a remaining host holds the same keys")
	}
	if len(work.SetAside) > 0 {
		w.AddDiff(w.Host+": its state", strings.Join(work.SetAside, "\n")+"\n", "")
		w.Did(fmt.Sprintf("%d files and folders: set aside, as NAME.TIME~", len(work.SetAside)))
	}
	return work, nil
}

func (m machines) deleteNodes(w *runner.Work, placed *surveying.Placed, order adminOrder) (runner.Nothing, error) {
	remove := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure) (err error) {
		if d.HasNode && !w.Check {
			err = cluster.DeleteNode(ctx, d.Node)
		}
		if d.HasNode && err == nil {
			note(w, d.Name, "the Node "+d.Node, "present", "deleted")
		}
		return err
	}
	return runner.Nothing{}, m.forEach(w, placed, order, remove)
}
