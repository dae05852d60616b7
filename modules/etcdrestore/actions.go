package etcdrestore

import (
	"context"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdrestore"
	"keelson/internal/system/kube"
	"keelson/internal/system/service"
	"keelson/modules/etcdhosts"
	"keelson/modules/nodemarks"
	"keelson/modules/surveying"
)

// inspection is what a host is asked.
type inspection struct {
	Snapshot                 string
	APIPort                  int
	IsMember, IsControlPlane bool
}

// finding is a host's entry.
type finding struct {
	survey.Host
	Survey etcdrestore.Survey
}

type inspectRequest struct {
	etcdhosts.Inspection
	Own hostSettings `from:"variables" of:"target"`
}

var inspect = runner.NewAction(operation.Spec{Name: "etcd_restore.inspect", HandlesLoss: true}, runner.Looks,
	func(w *runner.Work, r *inspectRequest, asked inspection) (finding, error) {
		ctx, machine := context.Background(), r.Own.machine()
		found := finding{Host: r.Survey(w, machine.Unit)}
		if found.Unknown() == "" && asked.IsMember {
			found.Note(machine.SurveyMember(ctx, &found.Survey, asked.Snapshot, asked.APIPort))
		}
		if found.Unknown() == "" && asked.IsControlPlane {
			found.Note(machine.SurveyControlPlane(ctx, &found.Survey))
		}
		return found, nil
	})

type performRequest struct {
	Own hostSettings `from:"variables" of:"target"`
}

// perform replies, for a member that it has stopped, with the revision of the old data.
var perform = runner.NewAction(operation.Spec{Name: "etcd_restore.perform"}, runner.Changes,
	func(w *runner.Work, r *performRequest, step etcdrestore.Step) (revision int64, err error) {
		ctx, machine := context.Background(), r.Own.machine()
		outcome, err := machine.Perform(ctx, step)
		if err == nil && step.Action == etcdrestore.Stop && step.SavesOld && step.OldClusterID != 0 {
			var unread error
			if revision, unread = machine.StoppedRevision(ctx); unread != nil {
				w.Warnf("The old data of %s is only renamed, so a snapshot of the old data may lack its last writes, or be "+
					"missing: %v", w.Host, unread)
			}
		}
		return revision, etcdhosts.Tell(w, outcome, err)
	})

type kubeletOrder struct {
	IsControlPlane bool
	TaintsOfPart   []kube.Taint
}

type kubeletRequest struct {
	surveying.Placed
	Marks nodemarks.Known `from:"known variables" of:"target in control_plane"`
}

// restartKubelet drops what the kubelet remembers of pods that the restored data does not have.
var restartKubelet = runner.NewAction(
	operation.Spec{Name: "etcd_restore.restart_kubelet", HandlesLoss: true}, runner.Predicts,
	func(w *runner.Work, r *kubeletRequest, order kubeletOrder) (none runner.Nothing, err error) {
		if w.Loss != "" {
			w.Warnf("%s does not answer. Restart its kubelet when it is back", w.Host)
			return none, nil
		}
		ctx, services := context.Background(), service.Systemd{}
		if order.IsControlPlane && !w.Check {
			if err := r.markNode(ctx, w, order.TaintsOfPart); err != nil {
				w.Warnf("The kubelet on %s was not restarted, since its Node is not seen to be whole. "+
					"Run keelson.kube.cluster_status, and restart it then: %v", w.Host, err)
				return none, nil
			}
		}
		if running, _ := services.IsRunning(ctx, "kubelet"); !running {
			return none, nil
		}
		if w.Did(w.Label); w.Check {
			return none, nil
		}
		return none, services.Restart(ctx, "kubelet")
	})

func (r *kubeletRequest) markNode(ctx context.Context, w *runner.Work, taintsOfPart []kube.Taint) error {
	marks, _, _ := r.Marks.Kept() // the status names a mistake in these, which must not cost the taint of its part
	marks.Taints = kube.MergeTaints(r.Marks.AtJoin(taintsOfPart), marks.Taints)
	machine := survey.ThisMachine()
	machine.Layout = r.Layout(machine.Layout)
	changed, err := etcdrestore.MarkNode(ctx, machine, marks, time.Minute)
	if changed && err == nil {
		w.Warnf("%s joined after the snapshot, so its Node was made again, with its labels and taints", w.Host)
	}
	return err
}
