// Package etcdrestore has the operations of the role etcd_restore.
package etcdrestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/etcdrestore"
	"keelson/internal/system/etcdhost"
	"keelson/internal/system/kube"
	"keelson/internal/system/service"
	"keelson/modules/etcdhosts"
	"keelson/modules/hold"
	"keelson/modules/nodemarks"
	"keelson/modules/steps"
	"keelson/modules/surveying"
)

const role = "etcd_restore"

// Operations are in the order in which the role runs them.
var Operations = []*operation.Operation{prepare, inspect, plan, step, send, receive, restartKubelet, sumUp}

var send, receive, sumUp = etcdhosts.Send(role), etcdhosts.Receive(role), steps.SumUp(role)

// hostSettings are one host's variables.
type hostSettings struct {
	hold.Settings

	EnvFile      ansible.Path `arg:"etcd_restore_env_file" default:"/etc/etcd.env" role:"{{ etcd_members_env_file | default('/etc/etcd.env') }}" doc:"The environment file of an external member, under a start command of your own. By default C(etcd_members_env_file), else C(/etc/etcd.env)."`
	StartCommand string       `arg:"etcd_restore_start_command" default:"systemctl start etcd" role:"{{ etcd_members_start_command | default('systemctl start etcd') }}" doc:"The shell command that starts an external member. By default C(etcd_members_start_command), else C(systemctl start etcd)."`
	StopCommand  string       `arg:"etcd_restore_stop_command" default:"systemctl stop etcd" role:"{{ etcd_members_stop_command | default('systemctl stop etcd') }}" doc:"The shell command that stops an external member. By default C(etcd_members_stop_command), else C(systemctl stop etcd)."`
	Etcdutl      ansible.Path `arg:"etcd_restore_etcdutl" default:"/usr/local/bin/etcdutl" role:"{{ bin_dir | default('/usr/local/bin') }}/etcdutl" doc:"The path of etcdutl, 3.5.10 or later, on each member. By default it is in C(bin_dir), else in C(/usr/local/bin)."`
	SnapshotDir  ansible.Path `arg:"etcd_restore_snapshot_dir" default:"/var/backups/etcd" role:"{{ etcd_snapshot_dir | default(etcd_backup_prefix | default('/var/backups') ~ '/etcd') }}" doc:"The directory on each member for the snapshot of the old data, and for a copy of the snapshot to restore. By default C(etcd_snapshot_dir), else C(/var/backups/etcd)."`
	ManifestDir  ansible.Path `arg:"etcd_restore_manifest_dir" default:"/etc/kubernetes/manifests" role:"{{ kube_manifest_dir | default(kube_config_dir | default('/etc/kubernetes') ~ '/manifests') }}" doc:"The directory of the static pods' manifests. By default C(kube_manifest_dir), else C(/etc/kubernetes/manifests)."`
	patience
}

type patience struct {
	Timeout ansible.Limit `arg:"etcd_restore_timeout" default:"300s" doc:"How long to wait for each program to stop, and for each member and API server to be healthy again."`
}

func (s hostSettings) machine() etcdrestore.Machine {
	unit := etcdhost.Unit{
		Name: "etcd", Prefix: role + "_", EnvFile: string(s.EnvFile),
		StartCommand: s.StartCommand, StopCommand: s.StopCommand, Limit: s.Timeout.Value(),
	}
	unit.Manifest = etcdhosts.StackedManifest(string(s.ManifestDir))
	return etcdrestore.Machine{
		Machine: unit.Here(), Etcdutl: etcdrestore.Etcdutl(s.Etcdutl),
		SnapshotDir: string(s.SnapshotDir), ManifestDir: string(s.ManifestDir),
	}
}

// wishes are read from the host that runs the role's single tasks.
type wishes struct {
	Snapshot       string   `arg:"etcd_restore_snapshot" doc:"The absolute path of the snapshot to restore, on the controller or on any member."`
	Confirm        bool     `arg:"etcd_restore_confirm" doc:"Whether to go ahead with the restore. When false, the role says what would be lost, and fails."`
	Again          bool     `arg:"etcd_restore_again" doc:"Whether to begin anew with a snapshot that was restored before. When false, that restore is finished, or left alone."`
	Off            []string `arg:"etcd_restore_off" doc:"The names or addresses of members that the inventory lacks, that do not answer, and that you know to be off."`
	Unrelated      []string `arg:"etcd_restore_unrelated" doc:"The addresses of former members at which another cluster's etcd runs, which no client of this cluster uses."`
	AcceptsForeign bool     `arg:"etcd_restore_accept_foreign" doc:"Whether to restore a snapshot that seems to be another cluster's, or whose Secrets the API servers cannot read."`
	SaveSurvivor   bool     `arg:"etcd_restore_save_survivor" default:"true" doc:"Whether to save a snapshot of the old data, from the member that is furthest ahead once all have stopped."`
}

// job is a message for everyone.
type job struct {
	wishes
	OnController *etcdrestore.Snapshot // the snapshot, if the controller has it
	APIPort      int
}

var prepare = operation.Define(
	operation.Spec{Name: role + ".prepare", Place: operation.OnController, Order: operation.Begins}, runPrepare)

type prepareRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Wishes    wishes              `from:"variables" of:"target"`
	Timeouts  map[string]patience `from:"variables" of:"etcd,control_plane"` // so that a bad one is refused first
	Ports     map[string]struct {
		API int `arg:"kube_apiserver_port" default:"6443"`
	} `from:"variables" of:"control_plane,target"`
}

func runPrepare(run *operation.Run, r *prepareRequest) (operation.Reply, error) {
	work := job{wishes: r.Wishes, APIPort: r.Ports[append(slices.Clone(r.Inventory.ControlPlane), run.Host)[0]].API}
	if !filepath.IsAbs(work.Snapshot) {
		return operation.Reply{}, fmt.Errorf("etcd_restore_snapshot is %q: give the absolute path of a snapshot, on the "+
			"controller or on any member", work.Snapshot)
	}
	hosts := slices.Concat(r.Inventory.Etcd, operation.Without(r.Inventory.ControlPlane, r.Inventory.Etcd))
	if outside := operation.Without(hosts, r.Inventory.Batch); len(outside) > 0 {
		return operation.Reply{}, fmt.Errorf("a restore needs every member and every control-plane host in one play, "+
			"and this one lacks %s. Run with no --limit and no serial, and take dead hosts out of the inventory",
			strings.Join(outside, ", "))
	}
	if run.Place == operation.OnController {
		// A path that is meant for the members may be closed to the controller's user.
		if file, err := etcdrestore.ReadSnapshot(work.Snapshot); err == nil {
			work.OnController = file
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return operation.Reply{}, fmt.Errorf("on the controller, %w", err)
		}
	}
	run.Send(operation.Everyone, work)
	_, err := etcdhosts.Assign(run, r.Inventory, hosts)
	return operation.Reply{}, err
}

// finding is a message from each member and each control-plane host.
type finding struct {
	survey.Host
	Survey etcdrestore.Survey
}

var inspect = operation.Define(
	operation.Spec{Name: role + ".inspect", Place: operation.OnHost, HandlesLoss: true}, runInspect)

type inspectRequest struct {
	etcdhosts.Inspection
	Inventory operation.Inventory `from:"inventory"`
	Job       job                 `from:"mail"`
	Own       hostSettings        `from:"variables" of:"target"`
}

func runInspect(run *operation.Run, r *inspectRequest) (operation.Reply, error) {
	ctx, machine := context.Background(), r.Own.machine()
	found := finding{Host: r.Survey(run, machine.Unit)}
	var err error
	if found.Unknown() == "" && slices.Contains(r.Inventory.Etcd, run.Host) {
		err = machine.SurveyMember(ctx, &found.Survey, r.Job.Snapshot, r.Job.APIPort)
	}
	if found.Unknown() == "" && err == nil && slices.Contains(r.Inventory.ControlPlane, run.Host) {
		err = machine.SurveyControlPlane(ctx, &found.Survey)
	}
	found.Note(err)
	run.Send(run.Host, found)
	return operation.Reply{}, nil
}

// kubeletOrder is a message for each Kubernetes host.
type kubeletOrder struct {
	IsControlPlane bool
	TaintsOfPart   []kube.Taint
}

var restartKubelet = operation.Define(
	operation.Spec{Name: role + ".restart_kubelet", Place: operation.OnHost, HandlesLoss: true}, runRestartKubelet)

type restartKubeletRequest struct {
	surveying.Placed
	Order kubeletOrder    `from:"mail"`
	Marks nodemarks.Known `from:"known variables" of:"target in control_plane"`
}

// runRestartKubelet drops what the kubelet remembers of pods that the restored data does not have.
func runRestartKubelet(run *operation.Run, r *restartKubeletRequest) (operation.Reply, error) {
	if run.Loss != "" {
		run.Warnf("%s does not answer. Restart its kubelet when it is back", run.Host)
		return operation.Reply{}, nil
	}
	ctx, services := context.Background(), service.Systemd{}
	if r.Order.IsControlPlane && !run.Check {
		if err := r.markNode(ctx, run); err != nil {
			run.Warnf("The kubelet on %s was not restarted, since its Node is not seen to be whole. "+
				"Run keelson.kube.cluster_status, and restart it then: %v", run.Host, err)
			return operation.Reply{}, nil
		}
	}
	if running, _ := services.IsRunning(ctx, "kubelet"); !running {
		return operation.Reply{}, nil
	} else if run.Check {
		return operation.Reply{Changed: true}, nil
	}
	return operation.Reply{Changed: true}, services.Restart(ctx, "kubelet")
}

func (r *restartKubeletRequest) markNode(ctx context.Context, run *operation.Run) error {
	marks, _, _ := r.Marks.Kept() // the status names a mistake in these, which must not cost the taint of its part
	marks.Taints = kube.MergeTaints(r.Marks.AtJoin(r.Order.TaintsOfPart), marks.Taints)
	machine := survey.ThisMachine()
	machine.Layout = r.Layout(machine.Layout)
	changed, err := etcdrestore.MarkNode(ctx, machine, marks, time.Minute)
	if changed && err == nil {
		run.Warnf("%s joined after the snapshot, so its Node was made again, with its labels and taints", run.Host)
	}
	return err
}
