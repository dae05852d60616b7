package etcdmembers

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdmembers"
	"keelson/internal/system/program"
	"keelson/modules/etcdhosts"
)

// plan is the planner's, with the entries that it was made from.
type plan struct {
	*etcdmembers.Plan
	entries map[string]finding
}

func (p plan) HasWork() bool { return len(p.Checks)+len(p.Rounds)+len(p.Last) > 0 }

func (r *request) plan(job *runner.Job) (planned plan, err error) {
	if err := job.Inventory.RequireEtcd(); err != nil {
		return planned, err
	}
	invited, units := slices.Clone(job.Inventory.Etcd), []string{survey.MainEtcd}
	if r.Wishes.HasEvents {
		units = append(units, survey.EventsEtcd)
	}
	for _, host := range operation.Without(r.Rest.All, job.Inventory.Etcd) {
		if slices.Contains(r.Wishes.Remove, host) {
			invited = append(invited, host)
		}
	}
	if planned.entries, err = runner.Survey(job, inspect, invited, func(string) []string { return units }); err != nil {
		return planned, err
	}
	input, err := r.input(job.Inventory, invited, units, planned.entries)
	if err != nil {
		return planned, err
	}
	if planned.Plan, err = etcdmembers.NewPlan(input); err != nil {
		return planned, fmt.Errorf("Nothing was changed: %w", err)
	}
	// This keeps --limit true: a member outside it is asked, and never started, stopped or moved.
	if outside := operation.Without(planned.starting(), job.Inventory.Play); len(outside) > 0 {
		return planned, fmt.Errorf("Nothing was changed: the members on %s need changes, and those hosts are not in this "+
			"play. Add them to --limit", strings.Join(outside, ", "))
	}
	return planned, nil
}

func (r *request) input(inventory operation.Inventory, invited, units []string, entries map[string]finding,
) (*etcdmembers.Request, error) {
	input := &etcdmembers.Request{
		Remove: r.Wishes.Remove, Replace: r.Wishes.Replace, ControlPlane: inventory.ControlPlane,
		Snapshot: r.Wishes.Snapshot, Journals: map[string]*etcdmembers.Journal{},
	}
	for _, unit := range units {
		hosts, err := etcdhosts.Members(invited, unit, func(host string) survey.Host { return entries[host].Host })
		if err != nil {
			return nil, err
		}
		listed := len(inventory.Etcd)
		input.Clusters = append(input.Clusters,
			etcdmembers.Cluster{Unit: unit, Hosts: hosts[:listed], Departing: hosts[listed:]})
	}
	for _, host := range inventory.Etcd {
		if journal := entries[host].Journal; journal != nil {
			input.Journals[host], input.Removed = journal, append(input.Removed, journal.Removed...)
		}
		input.Removed = append(input.Removed, entries[host].Removed...)
	}
	return input, nil
}

// starting returns the hosts whose members join or move.
func (p plan) starting() (hosts []string) {
	for _, one := range slices.Concat(p.Rounds...) {
		if one.Action == etcdmembers.Join || one.Action == etcdmembers.Move {
			hosts = append(hosts, one.Host)
		}
	}
	return operation.Distinct(hosts)
}

func (p plan) checkMayBegin(job *runner.Job) error {
	for _, one := range append(slices.Concat(p.Rounds...), p.Last...) {
		if loss := job.Loss(one.Host); loss != "" && one.Action == etcdmembers.CheckAPIServer {
			return fmt.Errorf("Nothing was changed, since %s does not answer, and its API server may need a member that is "+
				"to go. Bring it back, or if it is off for good, take it out of the inventory: %s", one.Host, loss)
		}
	}
	if len(p.starting()) == 0 {
		return nil
	} else if err := job.RefuseToCross("etcd_rotate_ca"); err != nil { // a new member's pair may be of either CA
		return errors.Join(err, errors.New("If the rotation waits for a member that is lost, take its host out of the "+
			"group and remove it. Then finish the rotation, and add the host again"))
	}
	return nil
}

func (p plan) stepsOf(job *runner.Job, planned []etcdmembers.Step) (steps []*runner.Step) {
	for _, one := range planned {
		step := perform.On(one.Host, one.Label, one)
		step.Effect = etcdhosts.EffectOf(one.Action == etcdmembers.Verify, one.Action.Changes())
		if steps = append(steps, step); !job.Check || !one.Action.Changes() {
			continue
		}
		old := maps.Clone(p.entries[one.Host].Members[one.Unit].Settings)
		maps.DeleteFunc(old, func(name, _ string) bool { _, isWritten := one.Settings[name]; return !isWritten })
		job.Foresee(one.Host, fmt.Sprintf("%s: the settings of %s", one.Host, one.Unit),
			program.EditEnvFile("", old), program.EditEnvFile("", one.Settings))
	}
	return steps
}
