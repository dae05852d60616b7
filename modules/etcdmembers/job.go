// Package etcdmembers is the job etcd_members. Its plan and its work are in internal/job/etcdmembers.
package etcdmembers

import (
	"errors"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/modules/kubeadmendpoints"
)

// Job makes the members match the inventory.
var Job = runner.Define(runner.Spec{Name: "etcd_members", WaitsFor: []string{"etcd_restore"}}, converge)

type request struct {
	runner.Request
	kubeadmendpoints.Settings
	Wishes clusterSettings `from:"variables" of:"target"`
	Rest   operation.Rest  `from:"rest of inventory"`
}

type statistic struct {
	ChangedHosts []string `json:"changed_hosts"`
	Members      []string `json:"members"`
	Problems     []string `json:"problems"`
}

func converge(job *runner.Job, r *request) error {
	totals := statistic{Members: []string{}, Problems: []string{}}
	job.Publish(&totals)
	defer func() { totals.ChangedHosts = job.ChangedHosts() }()

	planned, err := runner.Plan(job, func() (plan, error) { return r.plan(job) })
	if err != nil {
		return err
	}
	job.Warn(planned.Warnings...)
	if err := planned.checkMayBegin(job); err != nil {
		return err
	}
	if err := job.Do(planned.stepsOf(job, planned.Checks)...); err != nil {
		return err
	}
	for _, round := range planned.Rounds {
		job.Begin(r.Wishes.toFinish()...)
		if err := job.Do(planned.stepsOf(job, round)...); err != nil {
			return err
		}
		if r.Wishes.UpdateEndpoints && !job.Check { // they follow members that do not exist yet
			if _, err := kubeadmendpoints.Real.Follow(job, r.Settings, kubeadmendpoints.Leaving{}); err != nil {
				return err
			}
		}
	}
	if err := job.Do(planned.stepsOf(job, planned.Last)...); err != nil {
		return err
	}
	job.Finish()

	if job.Check && planned.HasWork() {
		job.Say("After these steps, it would be so:")
	}
	job.Say(planned.Members...)
	totals.Members = append(totals.Members, planned.Members...)
	totals.Problems = append(totals.Problems, planned.Problems...)
	if len(planned.Problems) > 0 {
		return errors.New(strings.Join(planned.Problems, ". "))
	}
	return nil
}
