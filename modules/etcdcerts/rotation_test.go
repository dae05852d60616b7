package etcdcerts

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"os"
	"slices"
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
	return r, fake
}

func (r *role) log() string {
	text, _ := os.ReadFile(r.path("log"))
	return string(text)
}

func (r *role) rotate() *recap {
	ended := r.RunJob(Rotation, Operations...)
	ran := &recap{changed: ended.Changed, warnings: ended.Warnings, summary: ended.Outcome.Lines}
	if ended.Failure != "" {
		ran.failures = []string{ended.Failure}
	}
	return ran
}

func TestARotationRestartsWhatEachStageNeeds(t *testing.T) {
	r, _ := liveRole(t)
	ran := r.rotate()
	expect(t, []string(nil), ran.failures)
	expect(t, "e1 e2 e3 cp w1 "+"cp w1 "+"e1 e2 e3 cp w1 ", r.log())
	expect(t, []string{"e1", "e2", "e3", "cp", "w1"}, ran.changed)
	expect(t, []string{"  e1, e2, e3: trust: restart etcd", "  cp, w1: trust: restart the clients"}, ran.summary[2:4])
	expect(t, []string(nil), r.converge().changed)
}

func TestARotationTakesASnapshotOrWarns(t *testing.T) {
	r, _ := liveRole(t)
	r.Variables["e1"]["etcd_certs_snapshot"], r.Variables["e1"]["etcd_certs_snapshot_dir"] = true, r.path("backups")
	_, path, _ := strings.Cut(r.rotate().summary[1], "a snapshot in ")
	_, err := etcdsnapshot.Verify(path)
	expect(t, nil, err)

	r.Variables["e1"]["etcd_certs_snapshot_dir"] = r.path("e1/ssl/ca.pem")
	ran := r.rotate()
	expect(t, []string(nil), ran.failures)
	expectWords(t, ran.warnings, "goes on without a snapshot")
}

func TestAMemberThatIsLostInItsTurnStopsTheRestartsAfterIt(t *testing.T) {
	r, _ := liveRole(t)
	r.Before("restart etcd on e2", func() bool {
		r.Lost["e2"] = true
		return true
	})
	ran := r.rotate()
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
			r.Before("issue on", func() bool { return hold.In(r.HoldDir("e1")).Take(claim) == nil })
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

func TestASecondRunFinishesARotationThatWasKilledInAnyStage(t *testing.T) {
	for most := 0; ; most += 4 { // of about 45
		r, _ := liveRole(t)
		old := r.path("e1/ssl/ca.pem")
		before, _ := os.ReadFile(old)
		r.KillAfter(most)
		if ended := r.RunJob(Rotation, Operations...); !ended.WasKilled {
			return
		}
		r.BeforeStep = nil
		expect(t, []string(nil), r.rotate().failures)
		after, _ := os.ReadFile(old)
		expect(t, []any{false, []string(nil)}, []any{bytes.Contains(after, before), r.converge().changed})
	}
}

func TestAMarkThatOutlivesItsRotationStartsNoOther(t *testing.T) {
	r, _ := liveRole(t)
	r.Before("release the hold", operationtest.Kill)
	r.rotate()
	r.BeforeStep = nil
	ran := r.rotate()
	expect(t, [][]string{nil, nil}, [][]string{ran.failures, ran.changed})
	expect(t, 5, len(r.rotate().changed))
}

func TestAMarkThatOutlivesItsRotationStandsOnlyForTheCAThatItBrought(t *testing.T) {
	r, _ := liveRole(t)
	rotateTo := func(other *role) *recap {
		r.Variables["all"]["etcd_certs_new_ca_file"] = other.path("e1/ssl/ca.pem")
		r.Variables["all"]["etcd_certs_new_ca_key_file"] = other.path("e1/ssl/ca-key.pem")
		return r.rotate()
	}
	one, another := newRole(t), newRole(t)
	one.converge()
	another.converge()
	r.Before("release the hold", operationtest.Kill)
	rotateTo(one)
	expect(t, true, r.pairOn(t, "e2", "ca").Leaf.Equal(one.pairOn(t, "e1", "ca").Leaf))
	r.Before("release the hold", operationtest.Kill)
	rotateTo(another)
	expect(t, true, r.pairOn(t, "e2", "ca").Leaf.Equal(another.pairOn(t, "e1", "ca").Leaf))
	r.BeforeStep = nil
	ran := rotateTo(another)
	expect(t, [][]string{nil, nil}, [][]string{ran.failures, ran.changed})
}

func TestARestartThatFailsIsNotListedAsDone(t *testing.T) {
	r, _ := liveRole(t)
	r.Variables["e2"]["etcd_certs_restart_command"] = "false"
	expect(t, true, slices.Contains(r.rotate().summary, "  e2: trust: restart etcd, which failed"))
}
