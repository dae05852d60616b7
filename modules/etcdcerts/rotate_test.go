package etcdcerts

import (
	"crypto/tls"
	"fmt"
	"os"
	"strings"
	"testing"

	"keelson/internal/engine/hold"
	"keelson/internal/fake/etcdtest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
)

// liveRole is a converged role whose members run a fake etcd. A restart command notes its name in the file "log".
func liveRole(t *testing.T) (*role, *etcdtest.Cluster) {
	r := newRole(t)
	r.converge()
	ownPair := func(*tls.ClientHelloInfo) (*tls.Config, error) {
		pair, err := tls.LoadX509KeyPair(r.path("e1/ssl/member-e1.pem"), r.path("e1/ssl/member-e1-key.pem"))
		return &tls.Config{Certificates: []tls.Certificate{pair}}, err
	}
	fake := etcdtest.New(t, &tls.Config{GetConfigForClient: ownPair})
	for _, host := range r.Inventory.Etcd {
		member := fake.Add(etcd.Member{Name: host})
		r.Endpoints[host]["own"] = object{"etcd_client_url": member.ClientURLs[0]}
		r.Variables[host]["etcd_certs_restart_command"] = fmt.Sprintf("printf '%s ' >>%s", host, r.path("log"))
		fake.RestartWhen(member, func() int { return strings.Count(r.log(), host) })
	}
	for _, host := range []string{"cp", "w1"} {
		r.Variables[host]["etcd_certs_client_restart_command"] = fmt.Sprintf("printf '%s ' >>%s", host, r.path("log"))
	}
	for _, host := range append(r.Inventory.Etcd, "cp") {
		claim := hold.Claim{Holder: hold.Holder{Run: r.Controller.Run}, Job: "rotation"}
		expect(t, nil, hold.In(r.path(host, "hold")).Take(claim))
	}
	return r, fake
}

func (r *role) log() string {
	text, _ := os.ReadFile(r.path("log"))
	return string(text)
}

func rotationOf(planned operationtest.Result) operationtest.Result {
	step, _ := planned["rotation"].(object)
	return step
}

// rotate stops at the first failure, as the playbook does.
func (r *role) rotate() *recap {
	ran, _ := r.begin("rotate")
	planned := r.plan(ran, nil, "trust")
	if len(ran.failures) > 0 {
		return ran
	}
	members := r.task(ran, checkMembers, "e1", nil)
	for _, part := range objectsIn(rotationOf(planned)["parts"]) {
		switch {
		case len(ran.failures) > 0:
			return ran
		case part["file"] == "rotate_workers.yml":
			r.each(ran, restartWorker, r.Inventory.Batch)
			continue
		case part["file"] == "rotate_stage.yml":
			planned = r.plan(ran, nil, part["stage"].(string))
		}
		if r.loop(ran, planned["issuing"]); len(ran.failures) > 0 {
			return ran
		}
		r.each(ran, install, r.Inventory.Batch)
		if rotationOf(planned)["restarts_members"] == true {
			r.loop(ran, members["restarts"])
		}
		r.loop(ran, rotationOf(planned)["client_restarts"])
	}
	ran.changed = nil
	r.each(ran, countChanges, r.Inventory.Batch)
	ran.summary = r.task(ran, sumUpRotation, "e1", nil).Strings("lines")
	return ran
}

func TestARotationRestartsWhatEachStageNeeds(t *testing.T) {
	r, _ := liveRole(t)
	ran := r.rotate()
	expect(t, []string(nil), ran.failures)
	expect(t, "e1 e2 e3 cp w1 "+"cp w1 "+"e1 e2 e3 cp w1 ", r.log())
	expect(t, []string{"e1", "e2", "e3", "cp", "w1"}, ran.changed)
	expect(t, []string{"cp, w1: 3 restarts of its clients", "e1, e2, e3: 2 restarts of etcd"}, ran.summary[1:3])
	expect(t, []string(nil), r.converge().changed)
}

func TestARotationTakesASnapshotOrWarns(t *testing.T) {
	r, _ := liveRole(t)
	r.Variables["e1"]["etcd_certs_snapshot"], r.Variables["e1"]["etcd_certs_snapshot_dir"] = true, r.path("backups")
	_, path, _ := strings.Cut(r.rotate().summary[2], "a snapshot in ")
	_, err := etcdsnapshot.Verify(path)
	expect(t, nil, err)

	r.Variables["e1"]["etcd_certs_snapshot_dir"] = r.path("e1/ssl/ca.pem")
	ran := r.rotate()
	expect(t, []string(nil), ran.failures)
	expectWords(t, ran.warnings, "goes on without a snapshot")
}

func TestAMemberThatIsLostInItsTurnStopsTheRestartsAfterIt(t *testing.T) {
	r, _ := liveRole(t)
	ran, _ := r.begin("rotate")
	planned := r.plan(ran, nil, "trust")
	members := r.task(ran, checkMembers, "e1", nil)
	r.loop(ran, planned["issuing"])
	r.each(ran, install, r.Inventory.Batch)
	r.Lost["e2"] = true
	r.loop(ran, members["restarts"], rotationOf(planned)["client_restarts"])
	expect(t, []any{1, "e1 "}, []any{len(ran.failures), r.log()})
}

func TestARotationRefusesBeforeItWrites(t *testing.T) {
	for words, spoil := range map[string]func(*role, *etcdtest.Cluster){
		"which the inventory lacks": func(_ *role, fake *etcdtest.Cluster) { fake.Stop(fake.Add(etcd.Member{})) },
		"may not make a CA": func(r *role, _ *etcdtest.Cluster) {
			r.Variables["e2"]["etcd_certs_ca_file"] = "mine"
		},
		"cp runs kube-apiserver": func(r *role, _ *etcdtest.Cluster) {
			delete(r.Variables["cp"], "etcd_certs_client_restart_command")
			_ = os.WriteFile(r.path("cp/manifest"), nil, 0o600)
		},
		"the cluster is held by another job": func(r *role, _ *etcdtest.Cluster) {
			claim := hold.Claim{Holder: hold.Holder{Run: "other"}, Job: "another job", Lift: r.Controller.Run}
			_ = hold.In(r.path("e1/hold")).Take(claim)
		},
	} {
		r, fake := liveRole(t)
		spoil(r, fake)
		before := r.files()
		expectWords(t, r.rotate().failures, words)
		expect(t, []any{before, ""}, []any{r.files(), r.log()})
	}
}

func TestACommandThatRestartsNothingStopsTheRotation(t *testing.T) {
	r, _ := liveRole(t)
	r.Variables["e2"]["etcd_certs_restart_command"], r.Variables["e2"]["etcd_certs_restart_timeout"] = "true", 2
	expectWords(t, r.rotate().failures, "e2 has not restarted")
	expect(t, "e1 ", r.log())
}

func TestAMistypedStageIsAnError(t *testing.T) {
	r := newRole(t)
	ran, _ := r.begin("converge")
	r.plan(ran, nil, "turst")
	expectWords(t, ran.failures, `"turst" is no stage`)
}
