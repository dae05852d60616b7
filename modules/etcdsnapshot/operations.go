package etcdsnapshot

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcdhost"
	"keelson/modules/etcdhosts"
	"keelson/modules/steps"
)

const role = "etcd_snapshot"

// Operations are in the order in which the role runs them.
var Operations = []*operation.Operation{prepare, inspect, choose, take, send, receive, prune, sumUp}

var send, receive, sumUp = etcdhosts.Send(role), etcdhosts.Receive(role), steps.SumUp(role)

// hostSettings are one host's variables.
type hostSettings struct {
	Dir         ansible.Path `arg:"etcd_snapshot_dir" default:"/var/backups/etcd" role:"{{ etcd_backup_prefix | default('/var/backups') }}/etcd" doc:"The directory on the member for the snapshot. If it is missing, it is made with mode 0700. By default C(etcd) in C(etcd_backup_prefix), else C(/var/backups/etcd)."`
	Keep        int          `arg:"etcd_snapshot_keep" doc:"How many of this role's snapshots to keep on that member, the new one included. 0 keeps all."`
	Retention   int          `arg:"etcd_backup_retention_count" default:"-1"`
	EnvFile     ansible.Path `arg:"etcd_snapshot_env_file" default:"/etc/etcd.env" role:"{{ etcd_members_env_file | default('/etc/etcd.env') }}" doc:"The environment file of an external member, which replaces what systemd says of its unit. By default C(etcd_members_env_file), else C(/etc/etcd.env)."`
	ManifestDir string       `arg:"etcd_snapshot_manifest_dir" default:"/etc/kubernetes/manifests" role:"{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}" doc:"The directory of a stacked member's manifest. By default C(kube_manifest_dir), else C(/etc/kubernetes/manifests)."`
}

// job is a message for everyone.
type job struct {
	FetchDir ansible.Path `arg:"etcd_snapshot_fetch_dir" doc:"An absolute path on the controller, of a directory that gets a copy of the snapshot. When empty, none is fetched."`
}

// checkFetch returns nil when the controller can take a copy of that size, or is to get none.
func (j job) checkFetch(size int64) error {
	if j.FetchDir == "" {
		return nil
	}
	if err := etcdsnapshot.CheckReceives(string(j.FetchDir), size); err != nil {
		return fmt.Errorf("no snapshot was taken, as etcd_snapshot_fetch_dir cannot take its copy: %w",
			etcdhosts.OnController(err))
	}
	return nil
}

var prepare = operation.Define(
	operation.Spec{Name: role + ".prepare", Place: operation.OnController, Order: operation.Begins}, runPrepare)

type prepareRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Job       job                 `from:"variables" of:"target"`
}

func runPrepare(run *operation.Run, r *prepareRequest) (operation.Reply, error) {
	if dir := string(r.Job.FetchDir); dir != "" {
		if !filepath.IsAbs(dir) {
			return operation.Reply{}, fmt.Errorf("etcd_snapshot_fetch_dir is %q: give an absolute path", dir)
		} else if err := etcdhosts.CheckOnController(run); err != nil {
			return operation.Reply{}, err
		}
	}
	run.Send(operation.Everyone, r.Job)
	_, err := etcdhosts.Assign(run, r.Inventory, r.Inventory.Etcd)
	return operation.Reply{}, err
}

// finding is a message from each member in the batch. The file is written on one of those.
type finding struct {
	survey.Host
	Obstacle string // why its directory cannot take the snapshot
	Furthest string // of the snapshots that it has
}

var inspect = operation.Define(
	operation.Spec{Name: role + ".inspect", Place: operation.OnHost, HandlesLoss: true}, runInspect)

type inspectRequest struct {
	etcdhosts.Inspection
	Own hostSettings `from:"variables" of:"target"`
}

func runInspect(run *operation.Run, r *inspectRequest) (operation.Reply, error) {
	unit := etcdhost.ReaderOf(string(r.Own.EnvFile), etcdhosts.StackedManifest(r.Own.ManifestDir))
	found := finding{Host: r.Survey(run, unit)}
	folder := etcdsnapshot.Folder{Dir: string(r.Own.Dir)}
	if status := found.Members[unit.Name].Status; status != nil {
		err := folder.CheckTakes(status.DBSize)
		if !run.Check {
			err = cmp.Or(err, folder.ClearLeftovers())
		}
		if err != nil {
			found.Obstacle = ansible.Explain(err) + " (etcd_snapshot_dir names the directory)"
		}
	}
	if run.Loss == "" {
		found.Furthest = folder.Furthest()
	}
	run.Send(run.Host, found)
	return operation.Reply{}, nil
}

var choose = operation.Define(operation.Spec{Name: role + ".choose", Place: operation.OnController}, runChoose)

type chooseRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Job       job                 `from:"mail"`
	Findings  map[string]finding  `from:"all mail"`
}

type choice struct {
	Host string `json:"host"`
}

// runChoose prefers the inventory's order, so that the snapshots of a healthy cluster gather on one host.
func runChoose(run *operation.Run, r *chooseRequest) (choice, error) {
	outside := operation.Without(r.Inventory.Etcd, r.Inventory.Batch)
	entries, err := survey.Complete(operation.Without(r.Inventory.Etcd, outside), r.Findings)
	if err != nil {
		return choice{}, err
	}
	var able, obstacles []string
	var first etcdhost.Observation
	for _, host := range r.Inventory.Etcd {
		found, inspected := entries[host]
		member := found.Members["etcd"]
		if member.View != nil && first.View == nil {
			first = member
		}
		switch {
		case !inspected:
		case member.View != nil && member.Status.ClusterID != first.Status.ClusterID:
			return choice{}, fmt.Errorf("no snapshot was taken, as %s runs another cluster's etcd than the hosts before "+
				"it in the group. Choose a host with --limit", host)
		case member.View == nil || found.Obstacle != "":
			obstacles = append(obstacles, host+": "+cmp.Or(found.Unknown(), found.Obstacle, member.Fault))
		default:
			able = append(able, host)
		}
	}
	if len(able) == 0 {
		return choice{}, fmt.Errorf("no snapshot was taken, as no host of the etcd group in this play can take one. %s",
			strings.Join(obstacles, "; "))
	}
	for _, obstacle := range obstacles {
		run.Warnf("This host cannot take a snapshot. %s", obstacle)
	}
	// Whichever host writes the file, it streams from the best member that it can reach.
	isHealthy := func(host string) bool { return r.Findings[host].Members["etcd"].IsHealthyVoter() }
	chosen := able[max(0, slices.IndexFunc(able, isHealthy))]
	if err := r.Job.checkFetch(r.Findings[chosen].Members["etcd"].Status.DBSize); err != nil {
		return choice{}, err
	}
	others := elsewhere{}
	for _, host := range r.Inventory.Etcd {
		if path := r.Findings[host].Furthest; path != "" && host != chosen {
			others = append(others, host+":"+path)
		}
	}
	run.Send(chosen, others)
	return choice{chosen}, nil
}

// elsewhere is a message for the chosen host: the furthest snapshot of each other one.
type elsewhere []string

var take = operation.Define(operation.Spec{Name: role + ".take", Place: operation.OnHost}, runTake)

type takeRequest struct {
	Job       job          `from:"mail"`
	Elsewhere elsewhere    `from:"mail"`
	Own       hostSettings `from:"variables" of:"target"`
}

type takeReply struct {
	Snapshot statistic    `json:"snapshot"`
	Steps    []steps.Item `json:"steps"` // the fetch, and only then the pruning
}

// statistic is the statistic etcd_snapshot.
type statistic struct {
	result
	Host    string `json:"host"`
	Fetched string `json:"fetched"`
}

func runTake(run *operation.Run, r *takeRequest) (takeReply, error) {
	own := r.Own
	if own.Retention >= 0 && own.Keep == 0 {
		run.Warnf("etcd_backup_retention_count counts only kubespray's own backups, so every snapshot is kept: " +
			"set etcd_snapshot_keep")
	}
	taken, err := save(run.Task, &args{
		Dir: own.Dir, Keep: own.Keep, EnvFile: own.EnvFile,
		Manifest: ansible.Path(etcdhosts.StackedManifest(own.ManifestDir)),
	}, r.Elsewhere)
	if err != nil {
		return takeReply{}, fmt.Errorf("%s: %w", run.Host, err)
	}
	reply := takeReply{Snapshot: statistic{result: taken, Host: run.Host}, Steps: []steps.Item{}}
	changes := []string{fmt.Sprintf("save %s, of %.1f MB", taken.Path, float64(taken.Size)/(1<<20))}
	if r.Job.FetchDir != "" {
		reply.Snapshot.Fetched = filepath.Join(string(r.Job.FetchDir), filepath.Base(taken.Path))
		changes = append(changes, "fetch it to "+reply.Snapshot.Fetched+" on the controller")
	}
	if r.Job.FetchDir != "" && !run.Check {
		transfer := etcdhosts.Transfer{
			File: etcdsnapshot.File{Path: taken.Path, Size: taken.Size, Checksum: taken.Checksum},
			From: run.Host, To: map[string]string{etcdhosts.Controller: reply.Snapshot.Fetched},
		}
		reply.Steps = transfer.Plan(role, []string{etcdhosts.Controller}, run.Host, 1)
		run.Send(operation.Everyone, transfer)
	}
	for _, path := range taken.Removed {
		changes = append(changes, "remove "+path)
	}
	if len(taken.Removed) > 0 && !run.Check {
		last := steps.Item{Operation: prune.Name, Host: run.Host, Label: "remove older snapshots"}
		reply.Steps = append(reply.Steps, last)
		run.Send(run.Host, pruning{Surplus: taken.Removed, Successor: taken.Path})
	}
	steps.Number(reply.Steps)
	for i, text := range changes {
		steps.Record(run, i, steps.Change{Host: run.Host, Text: text})
	}
	return reply, nil
}

// pruning is a message for the host that took the snapshot.
type pruning struct {
	Surplus   []string
	Successor string
}

// prune has the name that [steps.Done] skips once a part of the fetch has failed.
var prune = operation.Define(operation.Spec{Name: role + ".step", Place: operation.OnHost}, runPrune)

type pruneRequest struct {
	Given   steps.Given `from:"task"`
	Pruning pruning     `from:"mail"`
}

func runPrune(_ *operation.Run, r *pruneRequest) (reply operation.Reply, err error) {
	for _, path := range r.Pruning.Surplus {
		err = errors.Join(err, etcdsnapshot.Prune(path, r.Pruning.Successor))
	}
	return reply, err
}
