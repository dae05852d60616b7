package kubeadmendpoints

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/repoint"
	"keelson/internal/system/localproxy"
)

type chooseRequest struct {
	Inventory operation.Inventory         `from:"inventory"`
	Job       job                         `from:"mail"`
	Findings  map[string]finding          `from:"all mail"`
	Addresses map[string]endpoints.Inputs `from:"endpoints" of:"etcd,control_plane"`
	Nodes     map[string]struct {
		Name string `arg:"kubeadm_endpoints_node_name" role:"{{ kubeadm_join_node_name | default(kube_override_hostname | default('')) }}" doc:"The name of a control-plane host's Node. Defaults to C(kubeadm_join_node_name), C(kube_override_hostname), or the inventory name."`
	} `from:"variables" of:"control_plane"`
}

// Turn is a task for one host. It is run by that host when it is in the play, so that a change counts against it.
type Turn struct {
	Host string `json:"host"`
	By   string `json:"by"`
}

// TurnOf returns a host's turn.
func TurnOf(host string, inventory operation.Inventory) Turn {
	if slices.Contains(inventory.Batch, host) {
		return Turn{host, host}
	}
	return Turn{host, inventory.Batch[0]}
}

type chooseReply struct {
	Admin Turn `json:"admin"` // empty when there is no API server
}

// brief is a message for the admin: the inventory, with the addresses worked out.
type brief struct {
	Roster repoint.Roster
	Plane  repoint.ControlPlane
	Limit  time.Duration

	Upstreams localproxy.Roster
}

// choose picks the admin. A host whose API server is ready is best, since it is known to reach etcd.
func choose(run *operation.Run, r *chooseRequest) (_ chooseReply, err error) {
	invited := operation.Without(r.Inventory.Cluster, r.Job.Leaving.Hosts)
	if r.Findings, err = survey.Complete(invited, r.Findings); err != nil {
		return chooseReply{}, err
	}
	for host, found := range r.Findings {
		if found.Loss != "" { // for the later operations, should the host have sent nothing
			run.Send(host, found)
		}
	}
	staying := operation.Without(r.Inventory.ControlPlane, r.Job.Leaving.Hosts)
	var ready, others, refusals []string
	hasAnswer, hasAPIServer := false, false
	for _, host := range r.Inventory.Cluster {
		if err := r.Findings[host].obstacles().Refusal(host, r.Job.Leaving); err != nil {
			return chooseReply{}, err
		}
	}
	for _, host := range staying {
		found := r.Findings[host]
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
	candidates := slices.Concat(ready, others)
	if hasAnswer && !hasAPIServer {
		warnOfLost(run, staying, r.Findings)
		return chooseReply{}, nil
	} else if len(candidates) == 0 {
		return chooseReply{}, errors.New("Nothing was changed, since no control-plane host can act for the cluster. " +
			strings.Join(refusals, "; "))
	}
	warnOfLost(run, r.Inventory.Cluster, r.Findings)
	message, err := r.brief(staying, r.Findings[candidates[0]].HasEtcdPod)
	run.Send(candidates[0], message)
	return chooseReply{TurnOf(candidates[0], r.Inventory)}, err
}

func (r *chooseRequest) brief(staying []string, hasEtcdPod bool) (message brief, err error) {
	inventory := endpoints.Cluster{Rules: endpoints.Current, Groups: r.Inventory.Groups(), Hosts: r.Addresses}
	message = brief{
		Plane: repoint.ControlPlane{Leaving: r.Job.Leaving.Names, Declared: r.Job.Departed},
		Limit: r.Job.Limit,
	}
	message.Upstreams = localproxy.Roster{
		Servers: localproxy.ServersOf(inventory, staying), Gone: slices.Concat(r.Job.Leaving.Names, r.Job.Departed),
	}
	members := r.Inventory.Etcd
	if hasEtcdPod { // a stacked member leaves with its host
		members = operation.Without(members, r.Job.Leaving.Hosts)
	}
	if message.Roster.Members, err = repoint.WantedMembers(inventory, members); err != nil {
		return message, err
	}
	for _, host := range staying {
		var answer *repoint.Inspection
		if found := r.Findings[host]; found.Loss == "" {
			answer = &found.Inspection
		}
		if err := message.Plane.Add(inventory, host, match.NodeName(host, r.Nodes[host].Name, nil), answer); err != nil {
			return message, err
		}
	}
	return message, nil
}

func lost(hosts []string, findings map[string]finding) []string {
	return slices.DeleteFunc(append([]string{}, hosts...), func(host string) bool { return findings[host].Loss == "" })
}

func warnOfLost(run *operation.Run, hosts []string, findings map[string]finding) {
	if silent := lost(hosts, findings); len(silent) > 0 {
		run.Warnf("These hosts did not answer, and keep the endpoints that they have: %s. "+
			"Run keelson.kube.kubeadm_endpoints when they are back.", strings.Join(silent, ", "))
	}
}
