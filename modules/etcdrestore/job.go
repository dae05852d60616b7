// Package etcdrestore is the job etcd_restore. Its plan and its work are in internal/job/etcdrestore.
package etcdrestore

import (
	"slices"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/etcdrestore"
	"keelson/modules/etcdhosts"
	"keelson/modules/kubeadmendpoints"
	"keelson/modules/nodemarks"
)

// Job brings etcd back from a snapshot. It waits for no other job, since it is the last resort.
var Job = runner.Define(runner.Spec{Name: "etcd_restore"}, restore)

type request struct {
	runner.Request
	kubeadmendpoints.Settings
	Wishes   wishes              `from:"variables" of:"target"`
	Timeouts map[string]patience `from:"variables" of:"etcd,control_plane"` // so that a bad one is refused first
	Ports    map[string]struct {
		API int `arg:"kube_apiserver_port" default:"6443"`
	} `from:"variables" of:"control_plane,target"`
}

type statistic struct {
	Snapshot     string   `json:"snapshot"`
	Checksum     string   `json:"checksum"`
	Restored     bool     `json:"restored"` // by this run
	ChangedHosts []string `json:"changed_hosts"`
}

func restore(job *runner.Job, r *request) error {
	totals := statistic{Snapshot: r.Wishes.Snapshot}
	job.Publish(&totals)
	defer func() { totals.ChangedHosts = job.ChangedHosts() }()

	planned, err := runner.Plan(job, func() (plan, error) { return r.plan(job) })
	if err != nil {
		return err
	}
	if totals.Checksum = planned.snapshot.Checksum; planned.IsDone {
		const done = "The cluster was restored from this snapshot before, and has a quorum, so nothing was changed. " +
			"To go back to the snapshot once more, add -e etcd_restore_again=true."
		job.Warn(done)
		job.Say(done)
		return nil
	}
	job.Warn(planned.Warnings...)
	if !planned.mayGoAhead {
		return planned.askForConfirmation(job)
	}
	if err := job.Do(stepsOf(planned.Checks)...); err != nil {
		return err
	}
	// Nothing has stopped yet, so a restore that fails here stands in no other job's way.
	if err := job.Do(slices.Concat(planned.transfer.Steps(job.Host), stepsOf(planned.Staging))...); err != nil {
		return err
	}
	job.Begin(r.Wishes.toFinish()...)
	stops := stepsOf(planned.Stopping)
	if err := job.Do(stops...); err != nil {
		return err
	}
	if err := job.Do(stepsOf(slices.Concat(planned.savingAfter(job, stops), planned.Restoring))...); err != nil {
		return err
	}
	if r.Wishes.UpdateEndpoints && !job.Check { // they follow the restored members
		if _, err := kubeadmendpoints.Real.Follow(job, r.Settings, kubeadmendpoints.Leaving{}); err != nil {
			return err
		}
	}
	if err := restartKubelets(job); err != nil {
		return err
	}
	if err := job.Do(stepsOf(planned.Last)...); err != nil {
		return err
	}
	totals.Restored = !job.Check
	job.Say(planned.conclusion(job.Check))
	return nil
}

// toFinish leaves out etcd_restore_again, with which a run would begin anew. It leaves out etcd_restore_confirm too:
// the old members may have been started by hand since, and then the user must first see what would be lost.
func (w wishes) toFinish() []string {
	return []string{
		runner.Setting("etcd_restore_snapshot", w.Snapshot),
		runner.Setting("etcd_restore_off", w.Off...), runner.Setting("etcd_restore_unrelated", w.Unrelated...),
		runner.Switch("etcd_restore_accept_foreign", w.AcceptsForeign),
		runner.SwitchOff("etcd_restore_save_survivor", w.SaveSurvivor),
		runner.SwitchOff("etcd_restore_update_endpoints", w.UpdateEndpoints),
	}
}

func stepsOf(planned []etcdrestore.Step) (steps []*runner.Step) {
	for _, one := range planned {
		step := perform.On(one.Host, one.Label, one)
		step.Effect = etcdhosts.EffectOf(one.Action.IsCheck(), one.Action.Changes())
		steps = append(steps, step)
	}
	return steps
}

// savingAfter picks the member that has every acknowledged write, since each was applied where it was acknowledged.
func (p plan) savingAfter(job *runner.Job, stops []*runner.Step) []etcdrestore.Step {
	if job.Check {
		return p.Saving
	}
	furthest, highest := "", int64(0)
	for _, stop := range stops {
		if revision := perform.ReplyOf(stop); revision > highest {
			furthest, highest = stop.Host, revision
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Saving), func(step etcdrestore.Step) bool { return step.Host != furthest })
}

func restartKubelets(job *runner.Job) error {
	inventory := job.Inventory
	outside := operation.Without(inventory.Cluster, inventory.Batch)
	if len(outside) > 0 {
		job.Warnf("Restart kubelet yourself on these hosts, which are not in this play: %s", strings.Join(outside, ", "))
	}
	var steps []*runner.Step
	for _, host := range operation.Without(inventory.Cluster, outside) {
		order := kubeletOrder{slices.Contains(inventory.ControlPlane, host), nodemarks.TaintsOfPart(host, inventory)}
		steps = append(steps, restartKubelet.On(host, "restart kubelet", order))
	}
	return job.Together("Restart the kubelets", steps...)
}
