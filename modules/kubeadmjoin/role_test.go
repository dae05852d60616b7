package kubeadmjoin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/system/kubeadm"
	"keelson/modules/hold"
)

type object = operationtest.Object

// role runs the operations as roles/kubeadm_join does, on a fake cluster whose first host, cp1, is outside the play.
type role struct {
	*testing.T
	*operationtest.Play
	cluster    *kubeadmtest.Cluster
	hosts      map[string]*kubeadmtest.Host
	operations map[string]*operation.Operation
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
		r.Variables[name] = object{"kubeadm_join_config_dir": host.Layout.KubernetesDir, "keelson_hold_dir": t.TempDir()}
	}
	fakes := machines(func(host string, _ kubeadm.Command) kubeadm.Machine { return r.hosts[host].Machine })
	for _, op := range fakes.operations() {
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

// loop runs an operation that is delegated to each host in turn.
func (r *role) loop(op *operation.Operation, hosts []string) {
	for _, host := range hosts {
		result := r.Play.Run(op, host, nil)
		if result.Failure() != "" {
			r.Errorf("%s failed every host: %s", op.Name, result.Failure())
		}
		r.warnings[host] = append(r.warnings[host], result.Strings("warnings")...)
	}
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
	plan := r.task("plan", working[0])
	admins, workers := plan.Strings("admins"), operation.Without(working, r.Inventory.ControlPlane)
	if plan["needs_hold"] == true {
		r.takeHold(admins)
		defer r.loop(hold.Release, admins)
	}
	if r.loop(r.operations["grant"], admins); r.afterGrant != nil {
		r.afterGrant()
	}
	if plan["needs_hold"] == true {
		r.loop(r.operations["gather_files"], admins)
		r.loop(r.operations["update_members"], admins)
	}
	if r.loop(r.operations["gather_proxy"], plan.Strings("proxy_peers")); r.afterGather != nil {
		r.afterGather()
	}
	each("join_control_plane", operation.Without(working, workers))
	each("take_proxy", working)
	each("join_worker", workers)
	r.loop(r.operations["revoke"], admins)
	r.loop(r.operations["mark"], admins)
	each("report_marks", working)
}

// takeHold uses a copy of the play, since the hold's operations have a mailbox of their own.
func (r *role) takeHold(hosts []string) {
	play := operationtest.NewPlay(r.T, r.Inventory)
	play.Variables, play.Check = r.Variables, r.Check
	play.Run(hold.Claim, hosts[0], object{"job": "join"})
	for _, host := range hosts {
		play.Run(hold.Take, host, nil)
	}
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
