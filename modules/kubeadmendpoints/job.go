// Package kubeadmendpoints is the job kubeadm_endpoints, which is also a part of the jobs that change who belongs.
//
// Every host is inspected. One control-plane host, the admin, then asks etcd for its members, and the API servers
// restart with those. After that the admin updates the ConfigMaps, and says which kubeconfigs are to move.
package kubeadmendpoints

import (
	"strings"

	"keelson/internal/engine/runner"
	"keelson/internal/job/repoint"
)

// Real acts on the host that it runs on.
var Real = NewFollower(func(string) repoint.Machine { return repoint.ThisMachine() })

// Job makes the endpoints follow the inventory.
var Job = Real.job()

type request struct {
	runner.Request
	Settings
}

// Outcome is the job's statistic.
type Outcome struct {
	ChangedHosts []string `json:"changed_hosts"`
	NotReached   []string `json:"not_reached"`
	StaleProxies []string `json:"stale_proxies"` // a sentence for each proxy that was left as it is
}

func (f Follower) job() *runner.Definition {
	spec := runner.Spec{Name: "kubeadm_endpoints", WaitsFor: []string{"etcd_restore"}}
	return runner.Define(spec, func(job *runner.Job, r *request) error {
		outcome, err := f.Follow(job, r.Settings, Leaving{})
		outcome.ChangedHosts = job.ChangedHosts()
		job.Publish(outcome)
		if len(outcome.ChangedHosts) == 0 && err == nil {
			job.Say("No endpoint was changed.")
		}
		if job.Say(outcome.StaleProxies...); len(outcome.NotReached) > 0 {
			job.Say("Not reached, so run again when they are back: " + strings.Join(outcome.NotReached, ", "))
		}
		return err
	})
}

// Follow does the work within any job.
func (f Follower) Follow(job *runner.Job, settings Settings, leaving Leaving) (outcome Outcome, err error) {
	outcome = Outcome{NotReached: []string{}, StaleProxies: []string{}}
	if len(job.Inventory.ControlPlane) == 0 {
		return outcome, nil
	}
	if err := settings.check(); err != nil {
		return outcome, err
	}
	// Whether there is work shows only as it is done.
	if err := job.Hold(); err != nil {
		return outcome, err
	}
	p, err := f.survey(job, leaving)
	if err != nil {
		return outcome, err
	}
	if err = p.chooseAdmin(settings); p.admin == "" || err != nil {
		return outcome, err
	}
	outcome.NotReached = p.warnOfLost(job.Inventory.Cluster)

	servers := p.serversInOrder()
	query := membersQuery{p.brief.Roster, p.listsOf(servers)}
	wanted, err := f.askMembers.Ask(job, p.admin, "ask etcd for its members", query)
	if err != nil {
		return outcome, err
	}
	restarts, err := p.restarts(servers, wanted)
	if err != nil {
		return outcome, err
	} else if len(restarts) > 0 {
		job.Begin()
	}
	if job.Check && len(restarts) > 0 && !p.findings[p.admin].IsReady {
		job.Warnf("The ConfigMaps and kubeconfigs cannot be predicted, since no API server is ready before its restart.")
		return outcome, job.Do(restarts...)
	}
	storing := f.store.On(p.admin, "bring the ConfigMaps up to date", storeOrder{p.brief, p.kubeconfigs()})
	if err := job.Do(append(restarts, storing)...); err != nil {
		return outcome, err
	}

	outcome.StaleProxies = p.unreadableProxies()
	moves := p.moves(f.store.ReplyOf(storing))
	if len(moves) > 0 {
		job.Begin()
	}
	return outcome, job.Together("Point the hosts at the control plane of today", moves...)
}

// CheckHosts refuses what [Follower.Follow] would refuse a host for. A job asks before its own first change.
func (f Follower) CheckHosts(job *runner.Job, leaving Leaving) error {
	_, err := f.survey(job, leaving)
	return err
}
