package etcdcerts

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/engine/operation"
	"keelson/internal/fake/operationtest"
	"keelson/modules/etcdcerts/onhost"
)

type object = operationtest.Object

// role runs the operations in the order of the role's tasks. Each host is a directory.
type role struct {
	*operationtest.Play
	root string
}

func newRole(t *testing.T) *role {
	r := &role{root: t.TempDir(), Play: operationtest.NewPlay(t, operation.Inventory{
		Etcd: []string{"e1", "e2", "e3"}, ControlPlane: []string{"cp"}, Cluster: []string{"cp", "w1", "w2"},
	})}
	r.Defaults = object{"etcd_certs_key_type": "ecdsa", "etcd_certs_renew_days": ""}
	for _, host := range r.Inventory.Play {
		r.Variables[host] = object{
			"etcd_certs_dir":                r.path(host, "ssl"),
			"etcd_certs_apiserver_manifest": r.path(host, "manifest"), "etcd_certs_client": host == "w1",
			"etcd_members_env_file": r.path(host, "etcd.env"),
		}
		r.Endpoints[host] = object{"variables": object{"ip": host + ".example.org"}}
	}
	return r
}

func (r *role) path(names ...string) string {
	return filepath.Join(append([]string{r.root}, names...)...)
}

func (r *role) files() []string {
	paths, _ := filepath.Glob(r.path("*/ssl/*.pem"))
	return paths
}

// recap is what a run reported.
type recap struct {
	changed            []string
	failures, warnings []string
	summary            []string
	hosts              map[string]operationtest.Result
}

func (r *role) task(into *recap, op *operation.Operation, host string, given object) operationtest.Result {
	result := r.Run(op, host, given)
	into.warnings = append(into.warnings, result.Strings("warnings")...)
	if failure := result.Failure(); failure != "" {
		into.failures = append(into.failures, host+": "+failure)
	}
	if result["changed"] == true {
		into.changed = append(into.changed, host)
	}
	return result
}

func (r *role) each(into *recap, op *operation.Operation, hosts []string) {
	for _, host := range hosts {
		into.hosts[host] = r.task(into, op, host, nil)
	}
}

func (r *role) begin(job string) (*recap, []string) {
	ran := &recap{hosts: map[string]operationtest.Result{}}
	return ran, r.task(ran, prepare, r.Inventory.Batch[0], object{"job": job}).Strings("outside")
}

func objectsIn(list any) (objects []object) {
	items, _ := list.([]any)
	for _, item := range items {
		objects = append(objects, item.(object))
	}
	return objects
}

// loop goes on after a failure, as Ansible's does.
func (r *role) loop(into *recap, turns ...any) {
	for _, list := range turns {
		for _, item := range objectsIn(list) {
			i := slices.IndexFunc(Operations, func(op *operation.Operation) bool { return op.Name == item["operation"] })
			r.task(into, Operations[i], item["host"].(string), nil)
		}
	}
}

// plan inspects the hosts, and returns the plan.
func (r *role) plan(ran *recap, outside []string) operationtest.Result {
	first := r.Inventory.Batch[0]
	r.each(ran, inspect, r.Inventory.Batch)
	r.each(ran, inspectOutside, outside)
	planned := r.task(ran, plan, first, nil)
	if later := planned.Strings("inspect_later"); len(later) > 0 {
		r.task(ran, prepareLater, first, object{"hosts": later})
		r.each(ran, inspectOutside, later)
		planned = r.task(ran, plan, first, nil)
	}
	return planned
}

func (r *role) converge() *recap {
	ran, outside := r.begin("converge")
	if len(ran.failures) > 0 {
		return ran
	}
	planned := r.plan(ran, outside)
	if planned["has_work"] == true {
		r.loop(ran, planned["issuing"])
		r.each(ran, onhost.Install, r.Inventory.Batch)
		r.loop(ran, planned["install_outside"])
	}
	if planned.Failure() == "" {
		ran.summary = r.task(ran, sumUp, r.Inventory.Batch[0], nil).Strings("lines")
	}
	return ran
}

func expect(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func expectWords(t *testing.T, messages []string, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(messages, "\n"), words) {
		t.Fatalf("got %q, want %q", messages, words)
	}
}

func TestCheckApplyCheckApply(t *testing.T) {
	r := newRole(t)
	all := []string{"e1", "e2", "e3", "cp", "w1"}
	for _, want := range [][]string{all, nil} {
		for _, r.Check = range []bool{true, false} {
			before := r.files()
			clear(r.Sessions)
			ran := r.converge()
			expect(t, [][]string{want, nil, nil}, [][]string{ran.changed, ran.failures, ran.warnings})
			expect(t, want != nil && !r.Check, len(r.files()) > len(before))
			expect(t, !r.Check || want == nil, ran.hosts["w1"]["serial"] != "")
			expect(t, false, strings.Contains(r.Mail(), "PRIVATE KEY"))
		}
	}
	expect(t, map[string]int{"e1": 1, "e2": 1, "e3": 1, "cp": 1, "w1": 1}, r.Sessions)
}

func TestTheSummarySaysWhatChangedWhereAndWhy(t *testing.T) {
	r := newRole(t)
	r.Check = true
	expect(t, []string{
		"e1, e2, e3: would write 18 files (missing)", "cp, w1: would write 3 files (missing)", operation.OnlyPredicted,
	}, r.converge().summary)
	r.Check = false
	expectWords(t, r.converge().summary, "The CA is new")
	expectWords(t, r.converge().summary, "Nothing to change. The soonest certificate ends on 21")
	_ = os.Remove(r.path("w1/ssl/ca.pem"))
	summary := r.converge().summary
	expect(t, "w1: wrote 1 file (missing)", summary[0])
	expect(t, []string{"Next: run keelson.kube.kubeadm_join, unless kubelet runs on w1"}, summary[2:])
	_ = os.RemoveAll(r.path("e2/ssl"))
	expect(t, []string{"Next: run keelson.kube.etcd_members, unless etcd runs on e2"}, r.converge().summary[2:])
	r.Defaults["etcd_certs_force"] = true
	expectWords(t, r.converge().summary, "Next: restart any client")
	r.Defaults["etcd_certs_force"], r.Defaults["etcd_certs_prune"] = false, true
	r.Inventory.Cluster, r.Inventory.Batch = []string{"cp"}, []string{"e1", "e2", "e3", "cp"}
	expectWords(t, r.converge().summary, "Pruning revokes nothing")
}

func TestALimitedRunCollectsKeysAndUpdatesTheMembersThatAnswer(t *testing.T) {
	r := newRole(t)
	r.converge()
	_, _ = os.Remove(r.path("e1/ssl/ca-key.pem")), os.Remove(r.path("e2/ssl/admin-e1-key.pem"))
	r.Inventory.Batch, r.Inventory.Play = []string{"w2"}, []string{"w2"}
	r.Variables["w2"]["etcd_certs_client"], r.Lost["e3"] = "yes", true
	ran := r.converge()
	expect(t, [][]string{{"w2", "e1", "e2"}, nil}, [][]string{ran.changed, ran.failures})
	expectWords(t, ran.warnings, "e3 could not be inspected")
}

func TestUnderSerialLaterBatchesAreSeenBeforeACAIsMade(t *testing.T) {
	r := newRole(t)
	r.Inventory.Batch = []string{"w1"}
	expect(t, []string{"w1", "e1", "e2", "e3"}, r.converge().changed)
	r.Inventory.Batch, r.Variables["e1"]["__etcd_certs_unannounced"] = []string{"e1", "e2"}, true
	ran := r.converge()
	expect(t, []any{true, false}, []any{ran.hosts["e1"]["secret_changed"], ran.hosts["e2"]["secret_changed"]})
	expect(t, []string{"e1"}, ran.changed) // or its handlers would not hear of it
}

func TestCertificatesThatAreSomeoneElsesJobAreLeftAlone(t *testing.T) {
	for variable, value := range map[string]any{
		"etcd_deployment_type": "kubeadm", "cert_management": "none", "etcd_kubeadm_enabled": true,
	} {
		r := newRole(t)
		r.Variables["all"][variable] = value
		ran := r.converge()
		expect(t, []int{0, 0, 0}, []int{len(ran.changed), len(ran.failures), len(r.Sessions)})
		expectWords(t, ran.warnings, variable+" is ")
		ran = r.rotate()
		expectWords(t, ran.failures, "no CA of ours to rotate")
	}
}

func TestASettingThatIsNotHonouredWarnsUnlessItIsADefault(t *testing.T) {
	r := newRole(t)
	r.Defaults["force_etcd_cert_refresh"], r.Defaults["etcd_hosts"] = true, "kubespray's"
	expect(t, []string(nil), r.converge().warnings)
	r.Variables["all"] = object{"force_etcd_cert_refresh": true, "etcd_hosts": "mine"}
	ran := r.converge()
	expect(t, []int{0, 2}, []int{len(ran.changed), len(ran.warnings)})
}

func TestMistakesAreNamed(t *testing.T) {
	for words, variables := range map[string]object{
		`"5", in etcd_certs_alt_names`:                  {"etcd_certs_alt_names": 5},
		`"127.0.0.300", in etcd_certs_alt_ips`:          {"etcd_certs_alt_ips": []string{"127.0.0.300"}},
		`"127.0.0.l", in etcd_certs_alt_ips`:            {"etcd_certs_alt_ips": []string{"127.0.0.l"}},
		`"False", in etcd_certs_alt_ips`:                {"etcd_certs_alt_ips": []bool{false}},
		"etcd_certs_days is 0":                          {"etcd_certs_days": 0},
		"etcd_certs_mode comes to":                      {"etcd_certs_mode": 750},
		"etcd_certs_ca_key_file needs etcd_certs_ca_fi": {"etcd_certs_ca_key_file": "key"},
	} {
		r := newRole(t)
		r.Variables["all"] = variables
		expectWords(t, r.converge().failures, words)
		expect(t, 0, len(r.files()))
	}
}

func TestARefusalShowsOnlyItsMessage(t *testing.T) {
	expectBare := func(result operationtest.Result, words string) {
		t.Helper()
		expectWords(t, []string{result.Failure()}, words)
		expect(t, []string{"changed", "failed", "msg"}, slices.Sorted(maps.Keys(result)))
	}
	r := newRole(t)
	member := r.Inventory.Etcd[0]
	r.Endpoints[member] = object{"variables": object{"ip": "127.0.1.l"}}
	ran, outside := r.begin("converge")
	expectBare(r.plan(ran, outside), `ip is "127.0.1.l"`)

	r.Variables["all"]["etcd_certs_key_size"] = 100
	expectBare(r.Run(prepare, member, nil), "etcd_certs_key_size is 100, and an ECDSA key")
	r.Variables[member]["etcd_certs_key_type"] = "rsa"
	expectBare(r.Run(prepare, member, nil), "etcd_certs_key_size, or else certificates_key_size, is 100")
}

func TestAHostOfAnotherClusterInThePlayIsRefused(t *testing.T) {
	r := newRole(t)
	r.Variables["w2"]["keelson_etcd_group"] = "other_etcd"
	expectWords(t, r.converge().failures, "w2 names other keelson_*_group groups than e1")
}

func TestADirectoryThatWeDidNotMakeGetsNoSealingKeyAndIsStillServed(t *testing.T) {
	r := newRole(t)
	r.converge()
	_, _ = os.Remove(r.path("w1/ssl/.keelson-seal")), os.Remove(r.path("w1/ssl/node-w1.pem"))
	ran := r.converge()
	expect(t, [][]string{{"w1"}, nil}, [][]string{ran.changed, ran.failures})
	entries, _ := os.ReadDir(r.path("w1/ssl"))
	expect(t, 3, len(entries))
}

func TestKeysGetAccessForOthersOnlyOnRequest(t *testing.T) {
	r := newRole(t)
	modes := func() (found []os.FileMode) {
		for _, name := range []string{"ca.pem", "ca-key.pem", "member-e1-key.pem"} {
			info, _ := os.Stat(r.path("e1/ssl", name))
			found = append(found, info.Mode())
		}
		return found
	}
	for inherited, want := range map[string][]os.FileMode{
		"0755": {0o755, 0o750, 0o750}, "u=rw,go=r": {0o644, 0o640, 0o640},
	} {
		r.Defaults["etcd_certs_mode"] = inherited
		expect(t, []string(nil), r.converge().warnings)
		expect(t, want, modes())
	}
	r.Variables["all"]["etcd_certs_mode"] = "0644"
	expectWords(t, r.converge().warnings, "can read the private keys")
	expect(t, []os.FileMode{0o644, 0o644, 0o644}, modes())
}

func TestARelativeDirectoryConvergesAndAKilledRunsKeysAreCleared(t *testing.T) {
	r := newRole(t)
	t.Chdir(r.root)
	r.Inventory.ControlPlane, r.Variables["cp"]["etcd_certs_dir"] = []string{"cp", "w1"}, "cp/ssl"
	r.converge()
	staged := r.path("cp/ssl/.keelson-0123.tmp")
	expect(t, nil, os.WriteFile(staged, []byte("a key"), 0o600))
	expect(t, []string(nil), r.converge().changed)
	_, err := os.Stat(staged)
	expect(t, true, os.IsNotExist(err))
}

func TestTheReportRaisesAnAlarmForWhatIsDue(t *testing.T) {
	r := newRole(t)
	r.Variables["all"]["etcd_certs_days"] = 20
	r.converge()
	ran, _ := r.begin("report")
	r.each(ran, inspect, r.Inventory.Batch)
	reported := r.task(ran, report, "e1", nil)
	expectWords(t, []string{reported["alarm"].(string)}, "8 certificates expire within 30 days")
	expectWords(t, reported.Strings("table"), "e1,e2,e3,w1")
}
