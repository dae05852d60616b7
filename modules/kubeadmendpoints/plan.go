package kubeadmendpoints

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/repoint"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/localproxy"
)

// planner has the survey, and what follows from it.
type planner struct {
	Follower
	job      *runner.Job
	leaving  Leaving
	findings map[string]finding
	admin    string // empty when there is no API server
	brief    brief
}

// brief is the inventory, with the addresses worked out.
type brief struct {
	Roster    repoint.Roster
	Plane     repoint.ControlPlane
	Limit     time.Duration
	Upstreams localproxy.Roster
}

func (f Follower) survey(job *runner.Job, leaving Leaving) (*planner, error) {
	inventory := job.Inventory
	staying := operation.Without(inventory.Cluster, leaving.Hosts)
	invited := operation.Distinct(staying, inventory.Etcd, inventory.ControlPlane)
	others := operation.Without(invited, staying)
	findings, err := runner.Survey(job, f.inspect, invited,
		func(host string) inspection { return inspection{OnlyAddresses: slices.Contains(others, host)} })
	if err != nil {
		return nil, err
	}
	for _, host := range staying {
		if found := findings[host]; found.Problem() != "" {
			return nil, fmt.Errorf("No endpoint was changed, since %s cannot be inspected: %s", host, found.Problem())
		} else if found.ProxyProblem != "" && len(leaving.Dead) < len(leaving.Hosts) {
			return nil, fmt.Errorf("No endpoint was changed, since the local proxy of %s may have no other upstream: %s",
				host, found.ProxyProblem)
		}
	}
	return &planner{Follower: f, job: job, leaving: leaving, findings: findings}, nil
}

// chooseAdmin prefers a host whose API server is ready, since that is known to reach etcd.
func (p *planner) chooseAdmin(settings Settings) error {
	staying := operation.Without(p.job.Inventory.ControlPlane, p.leaving.Hosts)
	var ready, others, refusals []string
	hasAnswer, hasAPIServer := false, false
	for _, host := range staying {
		found := p.findings[host]
		hasAnswer, hasAPIServer = hasAnswer || found.Loss == "", hasAPIServer || found.APIServer != nil
		switch {
		case found.APIServer == nil || found.CannotAdmin != "":
			refusals = append(refusals, host+": "+cmp.Or(found.Loss, found.CannotAdmin, "it has no API server"))
		case found.IsReady:
			ready = append(ready, host)
		default:
			others = append(others, host)
		}
	}
	if hasAnswer && !hasAPIServer {
		p.warnOfLost(staying)
		return nil
	} else if len(ready)+len(others) == 0 {
		return errors.New("No endpoint was changed, since no control-plane host can act for the cluster. " +
			strings.Join(refusals, "; "))
	}
	p.admin = slices.Concat(ready, others)[0]
	return p.writeBrief(settings, staying)
}

func (p *planner) writeBrief(settings Settings, staying []string) (err error) {
	inventory := endpoints.Cluster{
		Rules: endpoints.Current, Groups: p.job.Inventory.Groups(), Hosts: map[string]endpoints.Inputs{},
	}
	members := p.job.Inventory.Etcd
	for _, host := range slices.Concat(members, p.job.Inventory.ControlPlane) {
		inventory.Hosts[host] = p.findings[host].Inputs
	}
	departed := settings.Endpoints.Departed
	p.brief = brief{
		Plane: repoint.ControlPlane{Leaving: p.leaving.Names, Declared: departed},
		Limit: settings.Endpoints.Timeout.Value(),
		Upstreams: localproxy.Roster{
			Servers: localproxy.ServersOf(inventory, staying), Gone: slices.Concat(p.leaving.Names, departed),
		},
	}
	if p.findings[p.admin].HasEtcdPod { // a stacked member leaves with its host
		members = operation.Without(members, p.leaving.Hosts)
	}
	if p.brief.Roster.Members, err = repoint.WantedMembers(inventory, members); err != nil {
		return err
	}
	for _, host := range staying {
		var answer *repoint.Inspection
		if found := p.findings[host]; found.Loss == "" {
			answer = &found.Inspection
		}
		if err := p.brief.Plane.Add(inventory, host, settings.nodeName(host), answer); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) warnOfLost(hosts []string) (lost []string) {
	lost = slices.DeleteFunc(operation.Without(hosts, p.leaving.Hosts),
		func(host string) bool { return p.findings[host].Loss == "" })
	if len(lost) > 0 {
		p.job.Warnf("These hosts did not answer, and keep the endpoints that they have: %s. "+
			"Run keelson.kube.kubeadm_endpoints when they are back.", strings.Join(lost, ", "))
	}
	return lost
}

// serversInOrder puts the API servers that are down first: they cost nothing, and the others then wait for them.
func (p *planner) serversInOrder() []string {
	var down, up []string
	for _, host := range p.job.Inventory.ControlPlane {
		if found := p.findings[host]; found.IsReady {
			up = append(up, host)
		} else if found.APIServer != nil {
			down = append(down, host)
		}
	}
	return slices.Concat(down, up)
}

func (p *planner) listsOf(servers []string) (lists []repoint.Lists) {
	for _, host := range servers {
		lists = append(lists, repoint.ListsOf(p.findings[host].APIServer))
	}
	return lists
}

func (p *planner) restarts(servers []string, wanted []repoint.Lists) (steps []*runner.Step, err error) {
	current, restarted := p.listsOf(servers), map[string]bool{}
	for i, lists := range wanted {
		host := servers[i]
		if current[i].ChangesTo(lists) == nil && !p.findings[host].IsHalfway {
			continue
		}
		if stray, has := p.findings[host].Strays["kube-apiserver"]; has {
			return nil, fmt.Errorf("no API server was restarted, since on %s %s", host, stray.Problem)
		}
		turn := repoint.Restart{From: current[i], To: lists, Limit: p.brief.Limit}
		for _, other := range operation.Without(servers, []string{host}) {
			if found := p.findings[other]; found.IsReady || restarted[other] {
				turn.Peers.Ready = append(turn.Peers.Ready, found.APIServer.ReadyURL)
			} else {
				turn.Peers.Down = append(turn.Peers.Down, found.APIServer.ReadyURL)
			}
		}
		steps, restarted[host] = append(steps, p.restart.On(host, "restart the API server on "+host, turn)), true
	}
	return steps, nil
}

// kubeconfigs returns those that can be read, by host.
func (p *planner) kubeconfigs() map[string][]pointers.Kubeconfig {
	files := map[string][]pointers.Kubeconfig{}
	for _, host := range p.job.Inventory.Cluster {
		for _, file := range p.findings[host].Kubeconfigs {
			if file.Problem != "" {
				p.job.Warnf("A kubeconfig on %s was left alone: %s", host, file.Problem)
			} else {
				files[host] = append(files[host], file)
			}
		}
	}
	return files
}

// unreadableProxies are no reason to leave other hosts stale.
func (p *planner) unreadableProxies() []string {
	sentences := []string{}
	for _, host := range p.job.Inventory.Cluster {
		if problem := p.findings[host].ProxyProblem; problem != "" {
			sentences = append(sentences, "The local proxy of "+host+" does not follow the inventory: "+problem)
		}
	}
	p.job.Warn(sentences...)
	return sentences
}

func (p *planner) moves(stale staleFiles) (steps []*runner.Step) {
	for _, host := range p.job.Inventory.Cluster {
		found, order := p.findings[host], pointing{Limit: p.brief.Limit}
		if len(stale.ByHost[host])+len(found.ToRestart) > 0 {
			order.Move = &repoint.Move{Files: stale.ByHost[host], Successor: stale.Successor, Limit: p.brief.Limit}
		}
		if found.Proxy != nil && !p.brief.Upstreams.IsMetBy(found.Proxy) {
			order.Upstreams, order.Before = &p.brief.Upstreams, found.Proxy.Upstreams
		}
		if order.Move != nil || order.Upstreams != nil {
			step := p.repoint.On(host, "repoint "+host, order)
			steps, step.Limit = append(steps, step), p.brief.Limit
		}
	}
	return steps
}
