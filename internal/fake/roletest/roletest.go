// Package roletest runs the operations of etcd_members, etcd_snapshot and etcd_restore on fake hosts.
package roletest

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
	"keelson/internal/fake/hosttest"
	"keelson/internal/fake/operationtest"
	"keelson/modules/steps"
)

// Role is one role's play on a fake cluster. Every path that it is given lies in a host's directory.
type Role struct {
	*operationtest.Play
	Etcd       *hosttest.Cluster
	Failure    string // the first, after which no task runs
	Warnings   []string
	name       string
	operations []*operation.Operation
}

// New returns a role whose inventory lists the members of a healthy cluster.
func New(t testing.TB, name string, operations []*operation.Operation, members ...string) *Role {
	play := operationtest.NewPlay(t, operation.Inventory{})
	r := &Role{Play: play, Etcd: hosttest.New(t, members...), name: name, operations: operations}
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
		r.Variables[name] = operationtest.Object{"keelson_hold_dir": host.Path("hold"), r.name + "_timeout": 30}
		for variable, value := range map[string]string{
			"env_file": host.Path("etcd.env"), "manifest_dir": host.Path("manifests"), "etcdutl": host.Path("etcdutl"),
			"snapshot_dir": host.Path("backups"), "dir": host.Path("backups"),
			"start_command": host.Command("start"), "stop_command": host.Command("stop"),
		} {
			r.Variables[name][r.name+"_"+variable] = value
		}
		claim := hold.Claim{Holder: hold.Holder{Run: r.Controller.Run}, Job: r.name}
		if err := hold.In(host.Path("hold")).Take(claim); err != nil {
			r.T.Fatal(err)
		}
	}
}

// Begin runs the first two tasks: it reads the settings, and inspects the hosts.
func (r *Role) Begin(given operationtest.Object) {
	r.Failure, r.Warnings = "", nil
	outside := r.Once("prepare", given).Strings("outside")
	for _, host := range slices.Concat(r.Inventory.Batch, outside) {
		r.Task("inspect", host, nil)
	}
}

// Once runs a task on the play's first host.
func (r *Role) Once(verb string, given operationtest.Object) operationtest.Result {
	return r.Task(verb, r.Inventory.Batch[0], given)
}

// Task runs one operation of the role, unless one has failed.
func (r *Role) Task(verb, host string, given operationtest.Object) operationtest.Result {
	if r.Failure != "" {
		return nil
	}
	i := slices.IndexFunc(r.operations, func(op *operation.Operation) bool { return op.Name == r.name+"."+verb })
	result := r.Run(r.operations[i], host, given)
	r.Failure, r.Warnings = result.Failure(), append(r.Warnings, result.Strings("warnings")...)
	return result
}

// Steps runs a plan's steps, and is killed after so many. It returns whether that was all of them.
func (r *Role) Steps(items []steps.Item, most int) bool {
	for _, item := range items[:min(most, len(items))] {
		r.Task(strings.TrimPrefix(item.Operation, r.name+"."), item.Host, operationtest.Object{"number": item.Number})
	}
	return most >= len(items)
}

// Changes returns the summary's lines, by host.
func (r *Role) Changes() map[string][]string {
	return Decode[steps.Summary](r.T, r.Once("sum_up", nil)).Changes
}

// Decode returns a task's result as the operation's reply.
func Decode[Reply any](t testing.TB, result operationtest.Result) (reply Reply) {
	text, err := json.Marshal(result)
	if err == nil {
		err = json.Unmarshal(text, &reply)
	}
	if err != nil {
		t.Fatal(err)
	}
	return reply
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
