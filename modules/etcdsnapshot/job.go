package etcdsnapshot

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcdhost"
	"keelson/modules/etcdhosts"
)

// Job saves a snapshot on one member. It takes no hold and waits for no job, since it changes nothing in the cluster.
var Job = runner.Define(runner.Spec{Name: "etcd_snapshot"}, snapshot)

type request struct {
	runner.Request
	Fetching fetching `from:"variables" of:"target"`
}

type statistic struct {
	result
	Host    string `json:"host"`
	Fetched string `json:"fetched"`
}

func snapshot(job *runner.Job, r *request) error {
	totals := statistic{result: result{Removed: []string{}}}
	job.Publish(&totals)
	if err := cmp.Or(job.Inventory.RequireEtcd(), r.checkFetchDir(job)); err != nil {
		return err
	}
	members := operation.Without(job.Inventory.Etcd, operation.Without(job.Inventory.Etcd, job.Inventory.Batch))
	entries, err := runner.Survey(job, inspect, members, nil)
	if err != nil {
		return err
	}
	host, err := choose(job, members, entries)
	if err != nil {
		return err
	}
	size := entries[host].Members[survey.MainEtcd].Status.DBSize
	if _, err := runner.Once(job, func() (any, error) { return nil, r.Fetching.checkFetch(size) }); err != nil {
		return err
	}
	var elsewhere []string
	for _, other := range members {
		if path := entries[other].Furthest; path != "" && other != host {
			elsewhere = append(elsewhere, other+":"+path)
		}
	}
	taken, err := take.Ask(job, host, "take the snapshot on "+host, elsewhere)
	if err != nil {
		return err
	}
	totals.result, totals.Host, totals.Removed = taken, host, []string{}

	transfer := etcdhosts.Transfer{
		File: etcdsnapshot.File{Path: taken.Path, Size: taken.Size, Checksum: taken.Checksum}, From: host,
	}
	if dir := string(r.Fetching.FetchDir); dir != "" {
		transfer.To = map[string]string{etcdhosts.Controller: filepath.Join(dir, filepath.Base(taken.Path))}
	}
	steps := transfer.Steps(host)
	if len(taken.Removed) > 0 { // last, so that nothing goes before its successor has arrived
		steps = append(steps, prune.On(host, "remove older snapshots", pruning{taken.Removed, taken.Path}))
	}
	if err := job.Do(steps...); err != nil {
		return err
	}
	totals.Fetched, totals.Removed = transfer.To[etcdhosts.Controller], taken.Removed
	return nil
}

func (r *request) checkFetchDir(job *runner.Job) error {
	dir := string(r.Fetching.FetchDir)
	if dir == "" {
		return nil
	} else if !filepath.IsAbs(dir) {
		return fmt.Errorf("etcd_snapshot_fetch_dir is %q: give an absolute path", dir)
	}
	return etcdhosts.CheckOnController(job.Run)
}

// choose prefers the inventory's order, so that the snapshots of a healthy cluster gather on one host.
func choose(job *runner.Job, members []string, entries map[string]finding) (string, error) {
	var able, obstacles []string
	var first etcdhost.Observation
	for _, host := range members {
		found := entries[host]
		member := found.Members[survey.MainEtcd]
		if member.View != nil && first.View == nil {
			first = member
		}
		switch {
		case member.View != nil && member.Status.ClusterID != first.Status.ClusterID:
			return "", fmt.Errorf("no snapshot was taken, as %s runs another cluster's etcd than the hosts before "+
				"it in the group. Choose a host with --limit", host)
		case member.View == nil || found.Obstacle != "":
			obstacles = append(obstacles, host+": "+cmp.Or(found.Unknown(), found.Obstacle, member.Fault))
		default:
			able = append(able, host)
		}
	}
	if len(able) == 0 {
		return "", fmt.Errorf("no snapshot was taken, as no host of the etcd group in this play can take one. %s",
			strings.Join(obstacles, "; "))
	}
	for _, obstacle := range obstacles {
		job.Warnf("This host cannot take a snapshot. %s", obstacle)
	}
	// Whichever host writes the file, it streams from the best member that it can reach.
	isHealthy := func(host string) bool { return entries[host].Members[survey.MainEtcd].IsHealthyVoter() }
	return able[max(0, slices.IndexFunc(able, isHealthy))], nil
}
