package etcdmembers

import (
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdmembers"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/program"
	"keelson/modules/etcdhosts"
	"keelson/modules/steps"
)

var plan = operation.Define(operation.Spec{Name: role + ".plan", Place: operation.OnController}, runPlan)

type planRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Job       job                 `from:"mail"`
	Findings  map[string]finding  `from:"all mail"`
}

type planReply struct {
	Steps    []string       `json:"steps"` // every label, in order
	Checks   []steps.Item   `json:"checks"`
	Rounds   [][]steps.Item `json:"rounds"`
	Last     []steps.Item   `json:"last"`
	Members  []string       `json:"members"`
	Problems string         `json:"problems"`
}

func runPlan(run *operation.Run, r *planRequest) (planReply, error) {
	request, err := r.request()
	if err != nil {
		return planReply{}, err
	}
	planned, err := etcdmembers.NewPlan(request)
	if err == nil {
		err = checkWithinPlay(planned, r.Inventory)
	}
	if err != nil {
		return planReply{}, fmt.Errorf("Nothing was changed: %w", err)
	}
	for _, warning := range planned.Warnings {
		run.Warnf("%s", warning)
	}
	var all stepList
	itemsOf := func(loop []etcdmembers.Step) []steps.Item {
		items := []steps.Item{}
		for _, one := range loop {
			items = append(items, steps.Item{Operation: step.Name, Host: one.Host, Label: one.Label})
			if all.Steps = append(all.Steps, one); run.Check && one.Action.Changes() {
				steps.Record(run, len(all.Steps), steps.Change{Host: one.Host, Text: one.Label})
				showSettings(run, one, r.Findings[one.Host].Members[one.Unit].Settings)
			}
		}
		return items
	}
	reply := planReply{Steps: []string{}, Checks: itemsOf(planned.Checks), Rounds: [][]steps.Item{}}
	for _, round := range planned.Rounds {
		reply.Rounds = append(reply.Rounds, itemsOf(round))
	}
	reply.Last = itemsOf(planned.Last)
	loops := slices.Concat([][]steps.Item{reply.Checks}, reply.Rounds, [][]steps.Item{reply.Last})
	steps.Number(loops...)
	for _, item := range slices.Concat(loops...) {
		reply.Steps = append(reply.Steps, item.Label)
	}
	reply.Members, reply.Problems = append([]string{}, planned.Members...), strings.Join(planned.Problems, ". ")
	if run.Check && len(reply.Steps) > 0 {
		reply.Members = slices.Insert(reply.Members, 0, "After these steps, it would be so:")
	}
	run.Send(operation.Everyone, all)
	return reply, nil
}

func (r *planRequest) request() (*etcdmembers.Request, error) {
	request := &etcdmembers.Request{
		Remove: r.Job.Remove, Replace: r.Job.Replace, ControlPlane: r.Inventory.ControlPlane, Snapshot: r.Job.Snapshot,
		Journals: map[string]*etcdmembers.Journal{},
	}
	invited := slices.Concat(r.Inventory.Etcd, r.Job.Departing)
	entries, err := survey.Complete(invited, r.Findings)
	if err != nil {
		return nil, err
	}
	for _, unit := range r.Job.Units {
		hosts, err := etcdhosts.Members(invited, unit, func(host string) survey.Host { return entries[host].Host })
		if err != nil {
			return nil, err
		}
		listed := len(r.Inventory.Etcd)
		request.Clusters = append(request.Clusters,
			etcdmembers.Cluster{Unit: unit, Hosts: hosts[:listed], Departing: hosts[listed:]})
	}
	for _, host := range r.Inventory.Etcd {
		if journal := r.Findings[host].Journal; journal != nil {
			request.Journals[host], request.Removed = journal, append(request.Removed, journal.Removed...)
		}
		request.Removed = append(request.Removed, r.Findings[host].Removed...)
	}
	return request, nil
}

// checkWithinPlay keeps --limit true: a member outside it is asked, and never started, stopped or moved.
func checkWithinPlay(planned *etcdmembers.Plan, inventory operation.Inventory) error {
	var hosts []string
	for _, one := range slices.Concat(planned.Rounds...) {
		if (one.Action == etcdmembers.Join || one.Action == etcdmembers.Move) && !slices.Contains(hosts, one.Host) {
			hosts = append(hosts, one.Host)
		}
	}
	if outside := operation.Without(hosts, inventory.Play); len(outside) > 0 {
		return fmt.Errorf("the members on %s need changes, and those hosts are not in this play. Add them to --limit",
			strings.Join(outside, ", "))
	}
	return nil
}

func showSettings(run *operation.Run, one etcdmembers.Step, before etcdhost.Settings) {
	old := etcdhost.Settings{}
	for name := range one.Settings {
		if value, isSet := before[name]; isSet {
			old[name] = value
		}
	}
	run.AddDiff(fmt.Sprintf("%s: the settings of %s", one.Host, one.Unit),
		program.EditEnvFile("", old), program.EditEnvFile("", one.Settings))
}
