package kubeadmjoin

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
)

// joining has the operations that are the job's steps. They hand each other messages.
type joining struct {
	locate, grant, gatherFiles, updateMembers, gatherProxy, takeProxy, join, revoke, mark *operation.Operation
}

type jobRequest struct {
	runner.Request
	Recipients map[string]recipient  `from:"all mail"`
	Marks      map[string]markOrder  `from:"all mail"`
	Wanting    map[string]wantsProxy `from:"all mail"`
	Proxies    map[string]hasProxy   `from:"all mail"`
	Own        struct {
		serverSettings
		TokenTTL ansible.Duration `arg:"kubeadm_join_token_ttl" default:"1h" doc:"How long the run's bootstrap token lasts, should the run die before revoking it. Give seconds, or text such as C(1h)."`
	} `from:"variables" of:"target"`
	// Under "serial" each batch is a run of the role, and only what a task registered outlives one.
	Earlier map[string]struct {
		Report json.RawMessage `arg:"__private_runner_report"`
	} `from:"variables" of:"control_plane"`
}

// joinAll has a control-plane host grant credentials, sealed to the hosts that have to join. Those join, the
// credentials are revoked, and the Nodes are labelled. A host that fails does so alone.
func (j joining) joinAll(job *runner.Job, r *jobRequest) error {
	inventory := job.Inventory
	if _, err := runner.Once(job, func() (any, error) {
		servers, err := serverURLs(r.Own.servers(inventory))
		job.Send(operation.Everyone, adminOrder{servers, r.Own.APITimeout.Value(), r.Own.TokenTTL.Value()})
		return nil, err
	}); err != nil {
		return err
	}
	// The other hosts have skipped the runner's tasks.
	job.Inventory.Batch = slices.DeleteFunc(slices.Clone(inventory.Batch), func(host string) bool {
		return !has(r.Recipients, host) && !has(r.Marks, host) && !has(r.Wanting, host)
	})
	isLeftOut := func(host string) bool { return !has(r.Recipients, host) }
	joiners := slices.DeleteFunc(slices.Clone(inventory.Batch), isLeftOut)
	workers := operation.Without(joiners, inventory.ControlPlane)
	planes := operation.Without(joiners, workers)
	if len(planes) > 0 {
		if err := job.Hold(); err != nil {
			return err
		}
		if err := job.RefuseToCross("etcd_rotate_ca"); err != nil { // its API server would miss the stage's restart
			return err
		}
	}
	// Each of these steps is for the first control-plane host that can do it, and does nothing on the others.
	admins := inventory.ControlPlane
	var preparing []*runner.Step
	if len(joiners) > 0 {
		preparing = stepsOn(admins, j.grant, "get a token and a certificate key")
	}
	if len(planes) > 0 {
		preparing = slices.Concat(preparing, stepsOn(admins, j.gatherFiles, "get the files that kubeadm does not carry"),
			stepsOn(inventory.Etcd, j.locate, "find the member's address"),
			stepsOn(admins, j.updateMembers, "give kubeadm the etcd members of today"))
	}
	if len(r.Wanting) > 0 {
		peers := proxyPeers(inventory, r.Proxies)
		preparing = append(preparing, stepsOn(peers, j.gatherProxy, "look for a proxy to copy")...)
	}
	err := job.Do(preparing...)
	if err == nil {
		err = j.joinControlPlane(job, r, planes)
	}
	if err == nil {
		err = j.joinWorkers(job, r, workers)
	}
	var closing []*runner.Step
	if len(joiners) > 0 {
		closing = stepsOn(admins, j.revoke, "revoke the token and the uploaded certificates")
		for _, step := range closing {
			step.IsCleanup = true
		}
	}
	if err == nil {
		closing = append(closing, stepsOn(admins, j.mark, "label and taint the Nodes")...)
	}
	return cmp.Or(err, job.Do(closing...))
}

// joinControlPlane stops at a host that fails, since that may have left an etcd member half added.
func (j joining) joinControlPlane(job *runner.Job, r *jobRequest, hosts []string) error {
	steps, failed := stepsOn(hosts, j.join, "join the control plane"), r.failedInAnEarlierBatch(job.Inventory)
	var err error
	if failed == "" {
		err = job.Do(steps...)
	}
	for _, step := range steps {
		if failed != "" {
			job.FailHost(step.Host, "Not tried, since the control-plane host "+failed+" failed to join before it.")
		} else if step.Failure != nil {
			job.FailHost(step.Host, errors.Unwrap(step.Failure).Error())
			failed, err = step.Host, nil
		}
	}
	return err
}

func (j joining) joinWorkers(job *runner.Job, r *jobRequest, hosts []string) error {
	together := func(title string, steps []*runner.Step) error {
		for _, step := range steps {
			step.MayFail, step.Limit = true, max(step.Limit, r.Recipients[step.Host].Limit)
		}
		err := job.Together(title, steps...)
		for _, step := range steps {
			if step.Failure != nil {
				job.FailHost(step.Host, errors.Unwrap(step.Failure).Error())
				hosts = operation.Without(hosts, []string{step.Host})
			}
		}
		return err
	}
	proxies := stepsOn(slices.Sorted(maps.Keys(r.Wanting)), j.takeProxy, "add a proxy")
	if err := together("Give a local proxy to each worker that lacks one", proxies); err != nil {
		return err
	}
	return together("Join the workers", stepsOn(hosts, j.join, "join"))
}

func has[Message any](messages map[string]Message, host string) bool {
	_, isThere := messages[host]
	return isThere
}

func stepsOn(hosts []string, op *operation.Operation, label string) []*runner.Step {
	action := runner.Action[runner.Nothing, runner.Nothing]{Operation: op, Effect: runner.Predicts}
	return action.OnEach(hosts, label, runner.Nothing{})
}

func (r *jobRequest) failedInAnEarlierBatch(inventory operation.Inventory) string {
	for _, host := range operation.Without(inventory.ControlPlane, inventory.Play) {
		var report struct {
			Job    string
			Failed bool
		}
		_ = json.Unmarshal(r.Earlier[host].Report, &report) // most hosts have none
		if report.Failed && report.Job == "kubeadm_join" {
			return host
		}
	}
	return ""
}
