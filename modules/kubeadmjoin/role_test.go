package kubeadmjoin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/system/kubeadm"
)

type object = operationtest.Object

// role runs the operations as roles/kubeadm_join does, on a fake cluster whose first host, cp1, is outside the play.
type role struct {
	*testing.T
	*operationtest.Play
	cluster    *kubeadmtest.Cluster
	hosts      map[string]*kubeadmtest.Host
	operations map[string]*operation.Operation
	job        *runner.Definition
	// afterGrant is called when the credentials exist. It may be nil.
	afterGrant func()
	// afterGather is called when the peers have given their files, or their proxy. It may be nil.
	afterGather func()

	// What the last run gave for each host.
	failures map[string]string
	changed  map[string]bool
	warnings map[string][]string
	output   string
}

// newRole takes a host's part from its name: cp, w, or rr for a route reflector.
func newRole(t *testing.T, batch ...string) *role {
	inventory := operation.Inventory{ControlPlane: []string{"cp1"}, Batch: batch}
	r := &role{T: t, cluster: kubeadmtest.NewCluster(t), operations: map[string]*operation.Operation{}}
	r.hosts = map[string]*kubeadmtest.Host{"cp1": r.cluster.NewAdminHost()}
	parts := map[byte]*[]string{'c': &inventory.ControlPlane, 'w': &inventory.Node, 'r': &inventory.RouteReflector}
	for _, host := range batch {
		*parts[host[0]] = append(*parts[host[0]], host)
		r.hosts[host] = r.cluster.NewHost()
	}
	inventory.Etcd = inventory.ControlPlane
	r.Play = operationtest.NewPlay(t, inventory)
	r.cluster.SetEtcd(fmt.Sprintf("{external: {caFile: %[1]s/a, certFile: %[1]s/b, keyFile: %[1]s/c}}", r.cluster.Dir))
	r.Variables["all"] = object{"kubeadm_discovery_address": "198.51.100.1:6443", "kube_apiserver_address": "fd00::9"}
	for name, host := range r.hosts {
		r.Variables[name] = object{"kubeadm_join_config_dir": host.Layout.KubernetesDir}
	}
	fakes := machines(func(host string, _ kubeadm.Command) kubeadm.Machine { return r.hosts[host].Machine })
	job, operations := fakes.define()
	r.job = job
	for _, op := range operations {
		r.operations[strings.TrimPrefix(op.Name, "kubeadm_join.")] = op
	}
	return r
}

// task runs an operation for a host that has not failed.
func (r *role) task(verb, host string) operationtest.Result {
	if r.failures[host] != "" {
		return nil
	}
	result := r.Play.Run(r.operations[verb], host, nil)
	r.failures[host] = result.Failure()
	r.changed[host] = r.changed[host] || result["changed"] == true
	r.warnings[host] = append(r.warnings[host], result.Strings("warnings")...)
	text, _ := json.Marshal(result)
	r.output += string(text) + "\n"
	return result
}

func (r *role) run() {
	r.failures, r.changed, r.warnings, r.output = map[string]string{}, map[string]bool{}, map[string][]string{}, ""
	clear(r.Sessions)
	r.task("begin", r.Inventory.Batch[0])
	working := slices.DeleteFunc(slices.Clone(r.Inventory.Batch), func(host string) bool {
		return r.task("inspect", host)["has_work"] != true
	})
	if len(working) > 0 {
		r.join(working)
	}
	if r.Play.Run(r.operations["find_work"], r.Inventory.Batch[0], nil)["proxies_may_change"] == true {
		outside := r.task("plan_proxies", r.Inventory.Batch[0]).Strings("outside")
		for _, host := range slices.Concat(r.Inventory.Batch, operation.Without(outside, r.Inventory.ControlPlane)) {
			r.task("follow_proxy", host)
		}
	}
	r.task("sum_up", r.Inventory.Batch[0])
}

func (r *role) join(working []string) {
	each := func(verb string, hosts []string) {
		for _, host := range hosts {
			r.task(verb, host)
		}
	}
	each("read_settings", working)
	if working = slices.DeleteFunc(working, func(host string) bool { return r.failures[host] != "" }); len(working) == 0 {
		return
	}
	afterGrant, afterGather := r.afterGrant, r.afterGather
	r.BeforeStep = func(label string) bool {
		if afterGrant != nil && !strings.Contains(label, "the hold") && !strings.HasPrefix(label, "get a token") {
			afterGrant()
			afterGrant = nil
		}
		if afterGather != nil && (strings.HasPrefix(label, "join") || strings.HasPrefix(label, "add a proxy")) {
			afterGather()
			afterGather = nil
		}
		return true
	}
	ended := r.RunJob(r.job, slices.Collect(maps.Values(r.operations))...)
	r.output, r.warnings["cp1"] = r.output+ended.Shown, ended.Warnings
	for _, host := range working {
		r.changed[host] = r.changed[host] || slices.Contains(ended.Changed, host)
		r.failures[host] = cmp.Or(ended.HostFailures[host], ended.Failure)
		r.warnings[host] = append(r.warnings[host], ended.Warnings...)
	}
	each("report_marks", working)
}

// converge checks, runs, and runs again. The first two change these hosts, and the last is one quiet session a host.
func (r *role) converge(changed ...string) {
	r.Helper()
	for _, r.Check = range []bool{true, false} {
		r.run()
		r.wantNoFailure()
		for _, host := range r.Inventory.Batch {
			if r.changed[host] != slices.Contains(changed, host) {
				r.Fatalf("with check %v, it is wrong whether %s changed:\n%s", r.Check, host, r.output)
			}
		}
	}
	warnings, output := r.warnings, r.output
	r.run()
	r.wantNoFailure()
	for _, host := range r.Inventory.Batch {
		if r.changed[host] || r.Sessions[host] != 1 || r.Sessions["cp1"] != 0 {
			r.Fatalf("the second run had the sessions %v:\n%s", r.Sessions, r.output)
		}
	}
	r.warnings, r.output = warnings, output
}

func (r *role) wantNoFailure() {
	r.Helper()
	if slices.ContainsFunc(slices.Collect(maps.Values(r.failures)), func(text string) bool { return text != "" }) {
		r.Fatalf("with check %v: %v", r.Check, r.failures)
	}
}

func (r *role) wantFailure(host, cause string) {
	r.Helper()
	if !strings.Contains(r.failures[host], cause) {
		r.Errorf("%s gave %q, want %q", host, r.failures[host], cause)
	}
}

func (r *role) wantCredentialsRevoked() {
	r.Helper()
	if len(r.cluster.Secrets) != 1 {
		r.Errorf("the cluster has the Secrets %v", slices.Collect(maps.Keys(r.cluster.Secrets)))
	}
}

func (r *role) workerConfiguration(host string) string {
	return r.hosts[host].Read(r.hosts[host].Layout.KubernetesDir + "/kubeadm-client.conf")
}

func TestARepairedKubeletsSummaryGivesTheTrueReason(t *testing.T) {
	r := newRole(t, "w1")
	r.converge("w1")
	host, expired := r.hosts["w1"], time.Now().Add(-time.Hour)
	host.Write(host.Layout.KubeletConf(), r.cluster.CA.Kubeconfig("https://198.51.100.1:6443", "system:node:w1", expired))
	r.Check = true
	if r.run(); !strings.Contains(r.output, "would join as a worker (found: the kubelet has no working certificate)") {
		t.Fatal(r.output)
	}
}
