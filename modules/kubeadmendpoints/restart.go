package kubeadmendpoints

import (
	"context"
	"fmt"
	"slices"

	"keelson/internal/engine/operation"
	"keelson/internal/job/repoint"
	"keelson/modules/hold"
	"keelson/modules/surveying"
)

// adminRequest is what the admin's two operations get.
type adminRequest struct {
	surveying.Placed
	Inventory operation.Inventory `from:"inventory"`
	Brief     brief               `from:"mail"`
	Findings  map[string]finding  `from:"all mail"`
	Earlier   *outcome            `from:"mail"`
}

type restartsReply struct {
	Turns []Turn `json:"turns"`
}

// planRestarts puts the servers that are down first: they cost nothing, and the others then wait for them.
func (m machines) planRestarts(run *operation.Run, r *adminRequest) (restartsReply, error) {
	reply := restartsReply{Turns: []Turn{}}
	var down, up []string
	for _, host := range r.Inventory.ControlPlane {
		if found := r.Findings[host]; found.IsReady {
			up = append(up, host)
		} else if found.APIServer != nil {
			down = append(down, host)
		}
	}
	hosts := slices.Concat(down, up)
	var current []repoint.Lists
	for _, host := range hosts {
		current = append(current, repoint.ListsOf(r.Findings[host].APIServer))
	}
	step(run, r.Earlier, func() ([]repoint.Change, error) {
		wanted, warnings, err := m.at(run, r.Placed).FollowMembers(context.Background(), r.Brief.Roster, current)
		warn(run, warnings)
		for i, lists := range wanted {
			host := hosts[i]
			if current[i].ChangesTo(lists) == nil && !r.Findings[host].IsHalfway {
				continue
			}
			if stray, has := r.Findings[host].Strays["kube-apiserver"]; has {
				reply.Turns = []Turn{}
				return nil, fmt.Errorf("no API server was restarted, since on %s %s", host, stray.Problem)
			}
			turn := repoint.Restart{From: current[i], To: lists, Limit: r.Brief.Limit}
			for _, other := range operation.Without(hosts, []string{host}) {
				if url := r.Findings[other].APIServer.ReadyURL; slices.Contains(up, other) {
					turn.Peers.Ready = append(turn.Peers.Ready, url)
				} else {
					turn.Peers.Down = append(turn.Peers.Down, url)
				}
			}
			if !slices.Contains(up, host) {
				up = append(up, host)
			}
			run.Send(host, turn)
			reply.Turns = append(reply.Turns, TurnOf(host, r.Inventory))
		}
		return nil, err
	})
	return reply, nil
}

type restartRequest struct {
	surveying.Placed
	Turn    repoint.Restart `from:"mail"`
	Earlier *outcome        `from:"mail"`
	Own     hold.Settings   `from:"variables" of:"target"`
}

func (m machines) restart(run *operation.Run, r *restartRequest) (operation.Reply, error) {
	return step(run, r.Earlier, func() ([]repoint.Change, error) {
		changes := r.Turn.From.ChangesTo(r.Turn.To)
		if changes == nil {
			changes = []repoint.Change{{Where: "kube-apiserver", From: "a restart that was cut short", To: "a new process"}}
		}
		if run.Check {
			return changes, nil
		}
		longest := 3 * r.Turn.Limit // for its peers, its new process, and perhaps its old manifest
		err := r.Own.Store().Use(run.Controller.Run, longest, func() error {
			return m.at(run, r.Placed).RestartAPIServer(context.Background(), r.Turn)
		})
		if err != nil {
			return nil, err
		}
		return changes, nil
	}), nil
}

func warn(run *operation.Run, warnings []string) {
	for _, warning := range warnings {
		run.Warnf("%s", warning)
	}
}
