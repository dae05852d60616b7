package etcdsnapshot

import (
	"cmp"
	"fmt"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcdhost"
	"keelson/modules/etcdhosts"
)

// finding is a member's entry.
type finding struct {
	survey.Host
	Obstacle string // why its directory cannot take the snapshot
	Furthest string // of the snapshots that it has
}

type inspectRequest struct {
	etcdhosts.Inspection
	Own hostSettings `from:"variables" of:"target"`
}

// inspect also clears what a killed run has left, which may take the room.
var inspect = runner.NewAction(operation.Spec{Name: "etcd_snapshot.inspect", HandlesLoss: true}, runner.Predicts,
	func(w *runner.Work, r *inspectRequest, _ runner.Nothing) (finding, error) {
		unit := etcdhost.ReaderOf(string(r.Own.EnvFile), etcdhosts.StackedManifest(r.Own.ManifestDir))
		found := finding{Host: r.Survey(w, unit)}
		folder := etcdsnapshot.Folder{Dir: string(r.Own.Dir)}
		if status := found.Members[unit.Name].Status; status != nil {
			err := folder.CheckTakes(status.DBSize)
			if !w.Check {
				err = cmp.Or(err, folder.ClearLeftovers())
			}
			if err != nil {
				found.Obstacle = ansible.Explain(err) + " (etcd_snapshot_dir names the directory)"
			}
		}
		if w.Loss == "" {
			found.Furthest = folder.Furthest()
		}
		return found, nil
	})

type takeRequest struct {
	Own hostSettings `from:"variables" of:"target"`
}

// take gets the furthest snapshot of each other host.
var take = runner.NewAction(operation.Spec{Name: "etcd_snapshot.take"}, runner.Predicts,
	func(w *runner.Work, r *takeRequest, elsewhere []string) (result, error) {
		own := r.Own
		if own.Retention >= 0 && own.Keep == 0 {
			w.Warnf("etcd_backup_retention_count counts only kubespray's own backups, so every snapshot is kept: " +
				"set etcd_snapshot_keep")
		}
		taken, err := save(w.Task, &args{
			Dir: own.Dir, Keep: own.Keep, EnvFile: own.EnvFile,
			Manifest: ansible.Path(etcdhosts.StackedManifest(own.ManifestDir)),
		}, elsewhere)
		if taken.Changed {
			w.Did(fmt.Sprintf("save %s, of %.1f MB", taken.Path, float64(taken.Size)/(1<<20)))
		}
		return taken, err
	})

type pruning struct {
	Surplus   []string
	Successor string
}

var prune = runner.NewAction(operation.Spec{Name: "etcd_snapshot.prune"}, runner.Predicts,
	func(w *runner.Work, _ *runner.Nothing, order pruning) (none runner.Nothing, err error) {
		for _, path := range order.Surplus {
			if !w.Check {
				if err := etcdsnapshot.Prune(path, order.Successor); err != nil {
					return none, err
				}
			}
			w.Did("remove " + path)
		}
		return none, nil
	})
