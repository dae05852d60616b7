package kubeadmleave

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/job/leave"
	"keelson/modules/hold"
	"keelson/modules/surveying"
)

// outcome is a message: what has been done about a host that leaves.
type outcome struct {
	Actions []string
	Notes   []string // what is left for the user
	Failure string
}

// ledger files the outcomes of one step.
type ledger struct {
	run      *operation.Run
	outcomes map[string]outcome
	changed  bool
}

// did notes a change, which a diff shows as a thing that goes from one state to another.
func (l *ledger) did(host, thing, from, to string) {
	l.changed = true
	l.run.AddDiff(host+": "+thing, from+"\n", to+"\n")
	l.file(host, func(o *outcome) { o.Actions = append(o.Actions, thing+": "+to) })
}

func (l *ledger) file(host string, change func(*outcome)) {
	o := l.outcomes[host]
	change(&o)
	l.outcomes[host] = o
	l.run.Send(host, o)
}

// end stops the later steps after a failure.
func (l *ledger) end(host string, err error) operation.Reply {
	if err != nil {
		l.file(host, func(o *outcome) { o.Failure = ansible.Explain(err) })
		l.run.Answer(prefix+"delete_nodes", operation.Everyone, operation.Reply{})
	}
	return operation.Reply{Changed: l.changed}
}

type stepRequest struct {
	adminRequest
	Plan     departures         `from:"mail"`
	Outcomes map[string]outcome `from:"all mail"`
	Own      hold.Settings      `from:"variables" of:"target"`
}

// step is one piece of the admin's work for one host.
type step func(context.Context, *leave.Cluster, leave.Departure, *ledger) error

// perform takes each step for every host in turn, under the hold. The first failure ends it.
func (m machines) perform(
	run *operation.Run, r *stepRequest, limitForEach time.Duration, steps ...step,
) (reply operation.Reply, succeeded bool) {
	l, at := &ledger{run: run, outcomes: r.Outcomes}, r.Plan.All[0].Name
	cluster, err := m.connect(run, r.adminRequest)
	work := func() error {
		for _, take := range steps {
			for _, d := range r.Plan.All {
				at = d.Name
				if err := take(context.Background(), cluster, d, l); err != nil {
					return err
				}
			}
		}
		return nil
	}
	switch {
	case err != nil:
	case run.Check:
		err = work()
	default:
		err = r.Own.Store().Use(run.Controller.Run, time.Duration(len(r.Plan.All))*limitForEach, work)
	}
	return l.end(at, err), err == nil
}

// drain cordons every Node first, so that no pod moves to one that is next.
func (m machines) drain(run *operation.Run, r *stepRequest) (operation.Reply, error) {
	cordon := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure, l *ledger) error {
		if !d.Drains {
			return nil
		}
		changed, err := cluster.Cordon(ctx, d.Node, run.Check)
		if changed && err == nil {
			l.did(d.Name, "the Node "+d.Node, "schedulable", "cordoned")
		}
		return err
	}
	evict := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure, l *ledger) error {
		if !d.Drains {
			return nil
		}
		evicted, err := cluster.Drain(ctx, d, r.Job.Drain, run.Check)
		if evicted != nil {
			l.did(d.Name, "the pods "+strings.Join(evicted, ", "), "on "+d.Node, "evicted")
		}
		return err
	}
	reply, _ := m.perform(run, r, r.Job.Drain.Limit, cordon, evict)
	return reply, nil
}

// removeMembers also sends each host that answers its order, so that none stops while it is still a member.
func (m machines) removeMembers(run *operation.Run, r *stepRequest) (operation.Reply, error) {
	var order leave.Retirement
	remove := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure, l *ledger) error {
		if order = cluster.Retirement(); d.Member == nil {
			return nil
		}
		if !run.Check {
			if err := cluster.RemoveMember(ctx, *d.Member); err != nil {
				return err
			}
		}
		l.did(d.Name, fmt.Sprint("the etcd member ", d.Member), "listed", "removed")
		return nil
	}
	note := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure, _ *ledger) error {
		if run.Check || !d.IsInCluster() {
			return nil
		}
		return cluster.NoteDeparture(ctx, d)
	}
	reply, succeeded := m.perform(run, r, 2*r.Job.APITimeout, note, remove)
	for _, d := range r.Plan.All {
		if succeeded && d.Retires {
			run.Send(d.Name, order)
		}
	}
	return reply, nil
}

type retireRequest struct {
	surveying.Placed
	Order    leave.Retirement   `from:"mail"`
	Outcomes map[string]outcome `from:"all mail"`
}

func (m machines) retire(run *operation.Run, r *retireRequest) (operation.Reply, error) {
	ctx, host, l := context.Background(), run.Host, &ledger{run: run, outcomes: r.Outcomes}
	if run.Loss != "" {
		return l.end(host, errors.New("it can no longer be reached: "+run.Loss)), nil
	}
	work, err := m.at(run, r.Placed).PlanRetirement(ctx, r.Order)
	if err == nil && !run.Check {
		err = m.at(run, r.Placed).Retire(ctx, work)
	}
	if err != nil {
		return l.end(host, err), nil
	}
	if work.StopsKubelet {
		l.did(host, "kubelet", "in use", "stopped and disabled")
	}
	if work.Pods != nil {
		l.did(host, strings.Join(work.Pods, ", "), "in use", "stopped")
	}
	if work.Delete != nil {
		l.did(host, strings.Join(work.Delete, ", "), "present", "deleted, since a remaining host holds the same keys")
	}
	if len(work.SetAside) > 0 {
		l.changed = true
		run.AddDiff(host+": its state", strings.Join(work.SetAside, "\n")+"\n", "")
		l.file(host, func(o *outcome) {
			o.Actions = append(o.Actions, fmt.Sprintf("%d files and folders: set aside, as NAME.TIME~", len(work.SetAside)))
		})
	}
	if work.KeptKeys != nil {
		l.file(host, func(o *outcome) {
			o.Notes = append(o.Notes, fmt.Sprintf("%s keeps these keys, set aside, since no remaining host was seen "+
				"to hold them: %s.", host, strings.Join(work.KeptKeys, ", ")))
		})
	}
	return l.end(host, nil), nil
}

func (m machines) deleteNodes(run *operation.Run, r *stepRequest) (operation.Reply, error) {
	remove := func(ctx context.Context, cluster *leave.Cluster, d leave.Departure, l *ledger) error {
		if !d.HasNode {
			return nil
		}
		if !run.Check {
			if err := cluster.DeleteNode(ctx, d.Node); err != nil {
				return err
			}
		}
		l.did(d.Name, "the Node "+d.Node, "present", "deleted")
		return nil
	}
	reply, _ := m.perform(run, r, r.Job.APITimeout, remove)
	return reply, nil
}
