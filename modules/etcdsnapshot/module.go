// Package etcdsnapshot is the etcd_snapshot module, and the job of that name.
package etcdsnapshot

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcdhost"
)

// Module saves a snapshot on the task's host.
var Module = ansible.Define(ansible.Spec{
	Name:    "etcd_snapshot",
	Summary: "Save a verified snapshot of etcd, with no etcdctl",
	Description: []string{
		"Streams a snapshot from a healthy etcd member into a new file on the task's host. " +
			"The file gets its name only once its checksum is verified, and has mode 0600.",
		"On a member's host it needs no arguments, since it reads that member's own settings. " +
			"When no member is healthy, it takes the member that is furthest ahead, and warns.",
	},
	Notes: []string{
		"It refuses to leave less than 256 MB free, so that a disk which it shares with etcd does not fill.",
		"The role keelson.kube.etcd_snapshot also chooses the host, and can fetch the file to the controller.",
	},
	Examples: `
- name: Save a snapshot on a member, and keep the last seven
  keelson.kube.etcd_snapshot:
    keep: 7

- name: Save one on a host that is no member
  keelson.kube.etcd_snapshot:
    endpoints: [https://10.0.0.1:2379, https://10.0.0.2:2379]
    cacert: /etc/ssl/etcd/ssl/ca.pem
    cert: /etc/ssl/etcd/ssl/node-backup.pem
    key: /etc/ssl/etcd/ssl/node-backup-key.pem`,
}, runModule)

type args struct {
	Dir       ansible.Path `arg:"dir" default:"/var/backups/etcd" doc:"The directory for the snapshot. If it is missing, it is made with mode 0700."`
	Keep      int          `arg:"keep" default:"0" doc:"How many of this host's snapshots to keep in C(dir), the new one included. 0 keeps all. Only files that this module named are removed, and only after a snapshot of a healthy member. If etcd's data does not go on from those files, none is removed and the task fails."`
	EnvFile   ansible.Path `arg:"env_file" default:"/etc/etcd.env" doc:"The environment file of this host's external member, which names its address and certificates."`
	Manifest  ansible.Path `arg:"manifest" default:"/etc/kubernetes/manifests/etcd.yaml" doc:"The manifest of this host's stacked member. If it exists, it is read in place of C(env_file)."`
	Endpoints []string     `arg:"endpoints" doc:"The members, as URLs or as HOST:PORT, which means https when C(cacert) or C(cert) is given. A user and a password in a URL are not used. With these, neither C(env_file) nor C(manifest) is read."`
	CACert    ansible.Path `arg:"cacert" doc:"The file of the CA that signed the certificates of C(endpoints)."`
	Cert      ansible.Path `arg:"cert" doc:"The file of the client certificate to show to C(endpoints)."`
	Key       ansible.Path `arg:"key" doc:"The file of the key that belongs to C(cert)."`
}

type result struct {
	Changed  bool     `json:"changed"`
	Path     string   `json:"path,omitempty" doc:"The snapshot's file. Its name has the host, the time and the revision."`
	Size     int64    `json:"size,omitempty" doc:"The file's size in bytes. Under check mode, the database's."`
	Checksum string   `json:"checksum,omitempty" returned:"unless in check mode" doc:"The SHA-256 of the database, which the file also ends in."`
	Revision int64    `json:"revision,omitempty" doc:"The member's revision just before the snapshot."`
	Member   string   `json:"member,omitempty" doc:"The URL of the member that gave the snapshot."`
	Healthy  bool     `json:"healthy" doc:"Whether the member that gave the snapshot was healthy. If not, the snapshot may lack the last writes."`
	Removed  []string `json:"removed" doc:"The older snapshots that C(keep) removed."`
}

func runModule(task *ansible.Task, a *args) (result, error) {
	reply, err := save(task, a, nil)
	for _, path := range reply.Removed {
		if !task.Check {
			err = errors.Join(err, etcdsnapshot.Prune(path, reply.Path))
		}
	}
	return reply, err
}

// save takes the snapshots that other hosts have, each as HOST:PATH, to compare etcd with them.
// It removes nothing: its result lists the files that the caller is to remove.
func save(task *ansible.Task, a *args, elsewhere []string) (result, error) {
	ctx, reply := context.Background(), result{Removed: []string{}}
	if a.Keep < 0 {
		return reply, fmt.Errorf("cannot keep %d snapshots: give 1 or more, or 0 to keep all", a.Keep)
	}
	if !filepath.IsAbs(string(a.Dir)) {
		return reply, fmt.Errorf("the snapshots' directory is %q: give an absolute path", a.Dir)
	}
	source, err := a.findSource(ctx)
	if err != nil {
		return reply, err
	}
	folder := etcdsnapshot.Folder{Dir: string(a.Dir)}
	surplus := folder.Surplus(time.Now(), a.Keep)
	var suspicion error
	if source.Doubt == "" { // a member that is not healthy may lag, and nothing is removed for it
		suspicion = folder.CheckContinued(ctx, source, surplus, elsewhere)
	}
	isUnknown := errors.Is(suspicion, etcdsnapshot.ErrNotCompared)
	if suspicion != nil && !isUnknown || source.Differs {
		folder.Occasion = "suspect" // so that it never takes a good snapshot's place
	}
	taken := etcdsnapshot.File{Path: folder.PathFor(source.Status.Revision, time.Now()), Size: source.Status.DBSize}
	if task.Check {
		err = folder.CheckTakes(taken.Size)
	} else {
		taken, err = folder.Take(ctx, source.Client)
	}
	if err != nil {
		return reply, err
	}
	reply.Changed, reply.Path, reply.Size, reply.Checksum = true, taken.Path, taken.Size, taken.Checksum
	reply.Revision, reply.Member, reply.Healthy = source.Status.Revision, source.Client.URL(), source.Doubt == ""
	if source.Differs && a.Keep > 0 {
		return reply, fmt.Errorf("no snapshot was removed, and the new one has the name %s. %s", taken.Path, source.Doubt)
	}
	if !reply.Healthy {
		task.Warnf("%s. No older snapshot was removed", source.Doubt)
		return reply, nil
	}
	if isUnknown {
		task.Warnf("No older snapshot was removed, and the next run tries again, since %s", suspicion)
		return reply, nil
	} else if suspicion != nil {
		suspicion = fmt.Errorf("%w. If etcd has lost its data, mount its disks again, or restore an earlier snapshot "+
			"with keelson.kube.etcd_restore. If its data is right, move the earlier snapshots out of that directory",
			suspicion)
		apart := "is set apart"
		if task.Check {
			apart = "would be set apart"
		}
		if a.Keep > 0 {
			return reply, fmt.Errorf("no snapshot was removed, and the new one %s as %s: %w", apart, taken.Path, suspicion)
		}
		task.Warnf("The new snapshot %s as %s: %s", apart, taken.Path, suspicion)
	}
	if reply.Removed = surplus; a.Keep > 0 {
		warnOfUncounted(task, folder)
	}
	return reply, nil
}

func warnOfUncounted(task *ansible.Task, folder etcdsnapshot.Folder) {
	warn := func(paths []string, why string) {
		const most = 10
		if len(paths) > most {
			paths = append(paths[:most], fmt.Sprintf("and %d more", len(paths)-most))
		}
		if len(paths) > 0 {
			task.Warnf("These snapshots are neither counted nor removed, as %s. Remove those that you do not need: %s",
				why, strings.Join(paths, ", "))
		}
	}
	ofOtherHosts, ofTheFuture := folder.Uncounted(time.Now())
	warn(ofOtherHosts, "they have another host's name, or an earlier name of this one")
	warn(ofTheFuture, "they are dated in the future by this host's clock")
}

func (a *args) findSource(ctx context.Context) (etcdsnapshot.Source, error) {
	settings := etcdhost.Settings{
		etcdhost.CAFile: string(a.CACert), etcdhost.CertFile: string(a.Cert), etcdhost.KeyFile: string(a.Key),
	}
	links, err := a.clientURLs()
	if err != nil {
		return etcdsnapshot.Source{}, err
	}
	if len(links) == 0 {
		setup, err := etcdhost.ReaderOf(string(a.EnvFile), string(a.Manifest)).Here().Read(ctx)
		own := setup.Settings
		if err != nil {
			return etcdsnapshot.Source{}, err
		} else if own == nil {
			return etcdsnapshot.Source{}, fmt.Errorf("this host has neither %s nor %s: run on a member, or give endpoints",
				a.EnvFile, a.Manifest)
		}
		if a.Cert == "" {
			settings = own
		}
		links = own.URLs(etcdhost.ClientURLs)
		if member, _, err := own.Connect(ctx); err == nil {
			links = []string{member.URL()}
		}
	}
	access, err := settings.Access()
	if err != nil {
		return etcdsnapshot.Source{}, err
	}
	return etcdsnapshot.FindSource(ctx, access, links)
}
