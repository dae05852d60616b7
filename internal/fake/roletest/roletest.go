// Package roletest runs the jobs etcd_members, etcd_snapshot and etcd_restore on fake hosts.
package roletest

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/fake/hosttest"
	"keelson/internal/fake/operationtest"
)

// Role is one role's play on a fake cluster. Every path that it is given lies in a host's directory.
type Role struct {
	*operationtest.Play
	Etcd                *hosttest.Cluster
	operationtest.Ended // the last run

	job     *runner.Definition
	actions []*operation.Operation
}

// New returns a role whose inventory lists the members of a healthy cluster.
func New(t testing.TB, job *runner.Definition, actions []*operation.Operation, members ...string) *Role {
	play := operationtest.NewPlay(t, operation.Inventory{})
	r := &Role{Play: play, Etcd: hosttest.New(t, members...), job: job, actions: actions}
	r.List(members...)
	return r
}

// List makes these hosts the etcd group, and installs etcd on those that are new.
func (r *Role) List(names ...string) {
	r.Inventory = operation.Inventory{Etcd: names, Batch: names, Play: names}
	for _, name := range names {
		host := r.Etcd.Hosts[name]
		if host == nil {
			host = r.Etcd.Install(name)
		}
		r.Endpoints[name] = operationtest.Object{"variables": operationtest.Object{"ip": host.Address}}
		r.Variables[name] = operationtest.Object{r.job.Name + "_timeout": 30}
		for variable, value := range map[string]string{
			"env_file": host.Path("etcd.env"), "manifest_dir": host.Path("manifests"), "etcdutl": host.Path("etcdutl"),
			"snapshot_dir": host.Path("backups"), "dir": host.Path("backups"),
			"start_command": host.Command("start"), "stop_command": host.Command("stop"),
		} {
			r.Variables[name][r.job.Name+"_"+variable] = value
		}
	}
}

// Run runs the job.
func (r *Role) Run() {
	r.Rest.All = slices.Sorted(maps.Keys(r.Etcd.Hosts))
	r.Ended = r.RunJob(r.job, r.actions...)
}

// Expect fails the test unless the two are equal.
func Expect[Value any](t testing.TB, want, got Value) {
	t.Helper()
	if !reflect.DeepEqual(want, got) {
		t.Fatalf("want %v\n got %v", want, got)
	}
}

// ExpectWords fails the test unless one of the texts has the words.
func ExpectWords(t testing.TB, words string, texts ...string) {
	t.Helper()
	if !strings.Contains(strings.Join(texts, "\n"), words) {
		t.Fatalf("want %q in %q", words, texts)
	}
}
