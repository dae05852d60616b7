package etcdcerts

import (
	"crypto/tls"
	"fmt"
	"os"
	"strings"
	"testing"

	"keelson/internal/etcd"
	"keelson/internal/etcd/etcdtest"
	"keelson/internal/etcdsnapshot"
	"keelson/internal/hold"
	"keelson/internal/operation/operationtest"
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
	r.task(ran, prepareRotation, "e1", nil)
	r.each(ran, inspect, r.Inventory.Batch)
	start := r.task(ran, plan, "e1", object{"goal": "trust"})
	if len(ran.failures) > 0 {
		return ran
	}
	order := r.task(ran, checkMembers, "e1", nil).Strings("order")
	for _, goal := range rotationOf(start).Strings("stages") {
		if len(ran.failures) > 0 {
			break
		}
		step := rotationOf(r.stage(ran, nil, goal))
		for _, host := range order {
			if step["restarts_members"] == true && len(ran.failures) == 0 {
				r.task(ran, restartMember, host, nil)
			}
		}
		if len(ran.failures) == 0 {
			r.each(ran, restartClients, append(step.Strings("clients_in_turn"), step.Strings("clients_together")...))
		}
	}
	return ran
}

func TestARotationRestartsWhatEachStageNeeds(t *testing.T) {
	r, _ := liveRole(t)
	expect(t, []string(nil), r.rotate().failures)
	expect(t, "e1 e2 e3 cp w1 "+"cp w1 "+"e1 e2 e3 cp w1 ", r.log())
	expect(t, []string(nil), r.converge().changed)
}

func TestARotationTakesASnapshotOrWarns(t *testing.T) {
	r, _ := liveRole(t)
	ran, _ := r.begin("rotate")
	r.task(ran, prepareRotation, "e1", nil)
	r.each(ran, inspect, r.Inventory.Batch)
	r.task(ran, plan, "e1", object{"goal": "trust"})

	r.Variables["e1"]["etcd_certs_snapshot_dir"] = r.path("backups")
	taken := r.Run(takeSnapshot, "e1", nil)
	_, err := etcdsnapshot.Verify(taken["path"].(string))
	expect(t, nil, err)

	r.Variables["e1"]["etcd_certs_snapshot_dir"] = r.path("e1/ssl/ca.pem")
	failed := r.Run(takeSnapshot, "e1", nil)
	expect(t, []any{"", false}, []any{failed.Failure(), failed["changed"]})
	expectWords(t, failed.Strings("warnings"), "goes on without a snapshot")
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
	r.stage(ran, nil, "turst")
	expectWords(t, ran.failures, `"turst" is no stage`)
}
