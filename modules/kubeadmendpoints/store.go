package kubeadmendpoints

import (
	"context"
	"slices"

	"keelson/internal/engine/operation"
	"keelson/internal/job/repoint"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/modules/surveying"
)

type storeRequest struct {
	adminRequest
	Restarts map[string]repoint.Restart `from:"all mail"`
}

type storeReply struct {
	operation.Reply
	Outside        []string `json:"outside"`                   // the hosts outside the play with kubeconfigs to move
	OutsideProxies []string `json:"outside_proxies,omitempty"` // and those with a proxy to edit
}

// store updates the ConfigMaps, and decides which kubeconfigs move.
func (m machines) store(run *operation.Run, r *storeRequest) (storeReply, error) {
	ctx, reply := context.Background(), storeReply{Outside: []string{}}
	reply.Reply = step(run, r.Earlier, func() (changes []repoint.Change, err error) {
		if run.Check && !r.Findings[run.Host].IsReady && len(r.Restarts) > 0 {
			run.Warnf("The ConfigMaps and kubeconfigs cannot be predicted, since no API server is ready before its restart.")
			return nil, nil
		}
		cluster, err := m.at(run, r.Placed).Connect(ctx, r.Brief.Plane.Servers(), r.Brief.Limit)
		if err != nil {
			return nil, err
		}
		files, named := r.kubeconfigsOf(run, cluster)
		redirection, err := cluster.Redirect(ctx, r.Brief.Plane, named)
		if warn(run, redirection.Warnings); err != nil {
			return nil, err
		}
		updates, warnings, err := cluster.Plan(ctx, r.Brief.Roster, redirection)
		if warn(run, warnings); err != nil {
			return nil, err
		}
		for _, update := range updates {
			if !run.Check {
				if err := cluster.Apply(ctx, update); err != nil {
					return changes, err
				}
			}
			changes = append(changes, update.Changes...)
		}
		reply.Outside = operation.Without(r.sendMoves(run, files, redirection), r.Inventory.Batch)
		reply.OutsideProxies = operation.Without(r.sendProxyOrders(run), r.Inventory.Batch)
		return changes, nil
	})
	return reply, nil
}

// kubeconfigsOf returns each host's kubeconfigs that are for this cluster, and the servers that they name.
func (r *storeRequest) kubeconfigsOf(
	run *operation.Run, cluster *repoint.Cluster,
) (files map[string][]pointers.Kubeconfig, named []string) {
	files = map[string][]pointers.Kubeconfig{}
	for _, host := range r.Inventory.Cluster {
		for _, file := range r.Findings[host].Kubeconfigs {
			if file.Problem != "" {
				run.Warnf("A kubeconfig on %s was left alone: %s", host, file.Problem)
			} else if cluster.Owns(file) {
				files[host], named = append(files[host], file), append(named, file.Server)
			}
		}
	}
	return files, named
}

func (r *storeRequest) sendMoves(
	run *operation.Run, files map[string][]pointers.Kubeconfig, to repoint.Redirection,
) (hosts []string) {
	for _, host := range r.Inventory.Cluster {
		stays := func(file pointers.Kubeconfig) bool { return !slices.Contains(to.Stale, file.Server) }
		move := repoint.Move{Files: slices.DeleteFunc(files[host], stays), Successor: to.Successor, Limit: r.Brief.Limit}
		if len(move.Files) > 0 || len(r.Findings[host].ToRestart) > 0 {
			run.Send(host, move)
			hosts = append(hosts, host)
		}
	}
	return hosts
}

type moveRequest struct {
	surveying.Placed
	Move    repoint.Move `from:"mail"`
	Earlier *outcome     `from:"mail"`
}

func (m machines) move(run *operation.Run, r *moveRequest) (operation.Reply, error) {
	return step(run, r.Earlier, func() ([]repoint.Change, error) {
		if err := m.at(run, r.Placed).MoveKubeconfigs(context.Background(), r.Move, run.Check); err != nil {
			return nil, err
		}
		if changes := r.Move.Changes(); changes != nil {
			return changes, nil
		}
		owed := repoint.Change{Where: "the kubeconfigs' readers", From: "a restart that was cut short", To: "restarted"}
		return []repoint.Change{owed}, nil
	}), nil
}
