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
	locate, grant, gatherFiles, updateMembers, joinControlPlane *operation.Operation
	gatherProxy, takeProxy, joinWorker, revoke, mark            *operation.Operation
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
	if _, err := runner.Once(job, func() (any, error) { return nil, r.sendOrders(job) }); err != nil {
		return err
	}
	// The other hosts have skipped the runner's tasks.
	job.Inventory.Batch = slices.DeleteFunc(slices.Clone(inventory.Batch), func(host string) bool {
		return !has(r.Recipients, host) && !has(r.Marks, host) && !has(r.Wanting, host)
	})
	joiners := slices.DeleteFunc(slices.Clone(inventory.Batch), func(host string) bool { return !has(r.Recipients, host) })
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
		preparing = append(preparing, stepsOn(proxyPeers(inventory, r.Proxies), j.gatherProxy, "look for a proxy to copy")...)
	}
	err := job.Do(preparing...)
	if err == nil {
		err = j.joinHosts(job, r, planes, workers)
	}
	var closing []*runner.Step
	if len(joiners) > 0 {
		closing = stepsOn(admins, j.revoke, "revoke the token and the uploaded certificates")
	}
	if err == nil {
		closing = append(closing, stepsOn(admins, j.mark, "label and taint the Nodes")...)
	}
	return cmp.Or(err, job.Do(closing...))
}

func (j joining) joinHosts(job *runner.Job, r *jobRequest, planes, workers []string) error {
	failed := map[string]bool{}
	take := func(title string, hosts []string, op *operation.Operation, label string) (err error) {
		steps := runner.Tolerated(stepsOn(slices.DeleteFunc(hosts, func(host string) bool { return failed[host] }), op, label)...)
		for _, step := range steps {
			step.Limit = max(step.Limit, r.Recipients[step.Host].Limit)
		}
		if title == "" {
			err = job.Do(steps...)
		} else {
			err = job.Together(title, steps...)
		}
		for _, step := range steps {
			if failed[step.Host] = step.Failure != nil; step.Failure != nil {
				job.FailHost(step.Host, errors.Unwrap(step.Failure).Error())
			}
		}
		return err
	}
	if err := take("", planes, j.joinControlPlane, "join the control plane"); err != nil {
		return err
	}
	wanting := slices.Sorted(maps.Keys(r.Wanting))
	if err := take("Give a local proxy to each worker that lacks one", wanting, j.takeProxy, "add a proxy"); err != nil {
		return err
	}
	return take("Join the workers", workers, j.joinWorker, "join")
}

func has[Message any](messages map[string]Message, host string) bool {
	_, isThere := messages[host]
	return isThere
}

func stepsOn(hosts []string, op *operation.Operation, label string) []*runner.Step {
	action := runner.Action[runner.Nothing, runner.Nothing]{Operation: op, Effect: runner.Predicts}
	return action.OnEach(hosts, label, runner.Nothing{})
}

// sendOrders tells the steps what they have in common.
func (r *jobRequest) sendOrders(job *runner.Job) error {
	for _, host := range operation.Without(job.Inventory.ControlPlane, job.Inventory.Play) {
		var report struct {
			Job    string
			Failed bool
		}
		_ = json.Unmarshal(r.Earlier[host].Report, &report) // most hosts have none
		if report.Failed && report.Job == "kubeadm_join" {
			job.Send(operation.Everyone, failedControlPlane{Host: host})
		}
	}
	servers, err := serverURLs(r.Own.servers(job.Inventory))
	job.Send(operation.Everyone, adminOrder{servers, r.Own.APITimeout.Value(), r.Own.TokenTTL.Value()})
	return err
}
