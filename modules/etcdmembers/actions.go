package etcdmembers

import (
	"context"
	"path/filepath"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdmembers"
	"keelson/internal/system/etcdhost"
	"keelson/modules/etcdhosts"
)

// finding is a host's entry.
type finding struct {
	survey.Host
	Journal *etcdmembers.Journal
	Removed []string
}

type inspectRequest struct {
	etcdhosts.Inspection
	Own hostSettings `from:"variables" of:"target"`
}

var inspect = runner.NewAction(operation.Spec{Name: "etcd_members.inspect", HandlesLoss: true}, runner.Looks,
	func(w *runner.Work, r *inspectRequest, unitNames []string) (finding, error) {
		var units []etcdhost.Unit
		for _, name := range unitNames {
			units = append(units, r.Own.unit(name))
		}
		found := finding{Host: r.Survey(w, units...)}
		if found.Unknown() != "" {
			return found, nil
		}
		var err error
		found.Journal, err = etcdmembers.ReadJournal(r.Own.unit(survey.MainEtcd))
		found.Note(err)
		found.Removed, err = etcdmembers.ReadRemoved(r.Own.unit(survey.MainEtcd))
		found.Note(err)
		for _, member := range found.Members {
			member.CompareData(context.Background())
		}
		return found, nil
	})

type performRequest struct {
	Own hostSettings `from:"variables" of:"target"`
}

var perform = runner.NewAction(operation.Spec{Name: "etcd_members.perform", HandlesLoss: true}, runner.Changes,
	func(w *runner.Work, r *performRequest, step etcdmembers.Step) (none runner.Nothing, err error) {
		if w.Loss != "" && step.Action == etcdmembers.Retire {
			w.Warnf("%s does not answer, so its etcd was not stopped. If it comes back, the cluster refuses it", w.Host)
			return none, nil
		} else if w.Loss != "" {
			return none, w.Lost()
		}
		outcome, err := etcdmembers.Performer{
			Machine: r.Own.unit(step.Unit).Here(), Step: step, SnapshotDir: string(r.Own.SnapshotDir),
			APIServerManifest: filepath.Join(ansible.ExpandPath(r.Own.ManifestDir), "kube-apiserver.yaml"),
		}.Perform(context.Background())
		return none, etcdhosts.Tell(w, outcome, err)
	})
