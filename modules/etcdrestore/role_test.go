package etcdrestore

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/internal/fake/hosttest"
	"keelson/internal/fake/roletest"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
	envfile "keelson/internal/system/program"
)

const restoredCluster = 0xbeef

// etcdutl notes its arguments, and copies data that the test has made.
const etcdutl = `#!/bin/sh
[ "$1" != version ] || exec echo "etcdutl version: %s"
echo "$@" >>"$0.log"
cp -r "$0.result" "${4#--data-dir=}"
`

// databaseAt returns a database of so many writes.
func databaseAt(revision int) hosttest.Database {
	return hosttest.Database{Writes: slices.Repeat([]etcd.Write{{Key: "a", Value: "v"}}, revision)}
}

func snapshotPath(r *roletest.Role) string {
	return r.Variables["all"]["etcd_restore_snapshot"].(string)
}

func newRole(t *testing.T) *roletest.Role {
	r := roletest.New(t, role, Operations, "e1", "e2")
	for i, name := range r.Inventory.Etcd {
		hosttest.WriteFile(t, r.Etcd.Hosts[name].Path("etcdutl"), fmt.Sprintf(etcdutl, "3.5.10"))
		hosttest.WriteData(t, r.Etcd.Hosts[name].Path("etcdutl.result"), uint64(i+1), restoredCluster)
	}
	snapshot := filepath.Join(t.TempDir(), "a snapshot.db")
	hosttest.WriteFile(t, snapshot, databaseAt(1).Snapshot(t))
	r.Variables["all"]["etcd_restore_snapshot"], r.Variables["all"]["etcd_restore_confirm"] = snapshot, true
	return r
}

// runUntil runs the role as its tasks do, and is killed after so many steps.
func runUntil(r *roletest.Role, most int) (planned planReply, finished bool) {
	r.Begin(nil)
	planned = roletest.Decode[planReply](r.T, r.Once("plan", nil))
	r.Steps(planned.Checks, math.MaxInt)
	return planned, r.Check || r.Steps(slices.Concat(planned.Restoring, planned.Last), most)
}

func run(r *roletest.Role) planReply {
	planned, _ := runUntil(r, math.MaxInt)
	return planned
}

// lastRestore returns the arguments that must be the same on every member.
func lastRestore(host *hosttest.Host) string {
	log, _ := os.ReadFile(host.Path("etcdutl.log"))
	return string(log[strings.LastIndex(string(log), "--initial-cluster="):])
}

func expectRestored(t *testing.T, r *roletest.Role) {
	t.Helper()
	roletest.Expect(t, "", r.Failure)
	for _, host := range r.Etcd.Hosts {
		data, err := etcdhost.Settings{etcdhost.DataDir: host.Path("data")}.ReadData()
		old, _ := filepath.Glob(host.Path("data/member.before-restore-*/wal/*"))
		roletest.Expect(t, []any{uint64(restoredCluster), true, nil, 1}, []any{data.ClusterID, data.InUse, err, len(old)})
		roletest.Expect(t, lastRestore(r.Etcd.Hosts["e1"]), lastRestore(host))
	}
	roletest.Expect(t, []string{}, run(r).Steps)
}

func TestEveryOldMemberStopsBeforeANewOneStarts(t *testing.T) {
	r := newRole(t)
	r.Etcd.Advance(r.Etcd.Members()[1], 42)
	for name, revision := range map[string]int{"e1": 3, "e2": 4} {
		hosttest.WriteFile(t, r.Etcd.Hosts[name].Path("data/member/snap/db"), databaseAt(revision).Text(t))
	}
	r.Check = true
	predicted := run(r)
	roletest.Expect(t, 0, len(predicted.Restoring)+len(predicted.Last))
	roletest.Expect(t, []any{"", 2}, []any{r.Etcd.Log(), len(r.Changes())})
	r.Check = false
	roletest.Expect(t, predicted.Steps, run(r).Steps)
	expectRestored(t, r)
	roletest.Expect(t, "stop e1, stop e2, start e1, start e2", r.Etcd.Log())
	roletest.ExpectWords(t, "--bump-revision=1000000042 --mark-compacted", lastRestore(r.Etcd.Hosts["e1"]))
	saved, _ := filepath.Glob(r.Etcd.Hosts["e2"].Path("../*/backups/*-before-restore.db"))
	_, err := etcdsnapshot.Verify(saved[0])
	roletest.Expect(t, []any{1, true, nil}, []any{len(saved), strings.Contains(saved[0], "-r4-"), err})
}

func TestASecondRunFinishesOneThatWasKilledAfterAnyStep(t *testing.T) {
	for most, finished := 0, false; !finished; most++ {
		r := newRole(t)
		_, finished = runUntil(r, most)
		roletest.Expect(t, "", r.Failure)
		run(r)
		expectRestored(t, r)
	}
}

// killLate runs a restore up to its last steps.
func killLate(r *roletest.Role) {
	r.Begin(nil)
	r.Steps(roletest.Decode[planReply](r.T, r.Once("plan", nil)).Restoring, math.MaxInt)
}

func TestARestoreThatWasKilledLateIsFinishedWithoutItsFileAndBegunAnewOnlyWhenAsked(t *testing.T) {
	r := newRole(t)
	killLate(r)
	first := lastRestore(r.Etcd.Hosts["e1"])
	r.Variables["all"]["etcd_restore_again"] = true
	r.Begin(nil)
	roletest.ExpectWords(t, "put the restored data in place on e1", r.Once("plan", nil).Strings("steps")...)

	r.Variables["all"]["etcd_restore_again"] = false
	roletest.Expect(t, nil, os.Remove(snapshotPath(r)))
	run(r)
	roletest.Expect(t, []string{"", first}, []string{r.Failure, lastRestore(r.Etcd.Hosts["e1"])})
	run(r)
	roletest.ExpectWords(t, "neither the controller nor", r.Failure)
}

func TestARestoredClusterThatHasOtherMembersByNowIsNotRestoredAgain(t *testing.T) {
	for _, restore := range []func(*roletest.Role){killLate, func(r *roletest.Role) { run(r) }} {
		r := newRole(t)
		restore(r)
		r.List("e1", "e2", "e3")
		run(r)
		roletest.Expect(t, []string{"", "stop e1, stop e2, start e1, start e2"}, []string{r.Failure, r.Etcd.Log()})
	}
}

func TestAnUnfinishedRestoreThatHasLostAMemberAndItsQuorumBeginsAnew(t *testing.T) {
	r := newRole(t)
	killLate(r)
	r.Etcd.Hosts["e2"].LoseDisk()
	r.Begin(nil)
	roletest.ExpectWords(t, "put the restored data in place on e1", r.Once("plan", nil).Strings("steps")...)
}

func TestOldDataThatCannotBeSavedIsNamed(t *testing.T) {
	r := newRole(t)
	run(r)
	roletest.ExpectWords(t, "The old data of e1 is only renamed", r.Warnings...)
}

func TestAPlanThatAnotherRestoreHasOvertakenStops(t *testing.T) {
	r := newRole(t)
	r.Begin(nil)
	planned := roletest.Decode[planReply](t, r.Once("plan", nil))
	hosttest.WriteData(t, r.Etcd.Hosts["e1"].Path("data"), 1, restoredCluster)
	r.Steps(planned.Restoring, math.MaxInt)
	roletest.ExpectWords(t, "replaced since this run made its plan", r.Failure)
}

func TestAMemberWithAnotherListEndsTheRestore(t *testing.T) {
	r := newRole(t)
	r.Begin(nil)
	planned := roletest.Decode[planReply](t, r.Once("plan", nil))
	r.Etcd.Add(etcd.Member{Name: "e9", PeerURLs: []string{"https://192.0.2.9:2380"}})
	r.Steps(planned.Restoring, math.MaxInt)
	roletest.ExpectWords(t, "should have 2 members", r.Failure)
}

func TestRefusalsStopNothing(t *testing.T) {
	snapshotIs := func(content string) func(*roletest.Role) {
		return func(r *roletest.Role) {
			hosttest.WriteFile(t, snapshotPath(r), content)
		}
	}
	foreign := hosttest.Database{Peers: map[string]string{"x": "https://x:1"}}
	etcdutlIs := func(script string) func(*roletest.Role) {
		return func(r *roletest.Role) { hosttest.WriteFile(t, r.Etcd.Hosts["e2"].Path("etcdutl"), script) }
	}
	for words, arrange := range map[string]func(*roletest.Role){
		"loses every change":     func(r *roletest.Role) { r.Variables["all"]["etcd_restore_confirm"] = "false" },
		"give the absolute path": func(r *roletest.Role) { r.Variables["all"]["etcd_restore_snapshot"] = "a.db" },
		"neither the controller nor": func(r *roletest.Role) {
			r.Variables["all"]["etcd_restore_snapshot"] = t.TempDir() + "/a"
		},
		"does not end in a checksum":       snapshotIs(databaseAt(1).Snapshot(t)[:520]),
		"its checksum is wrong":            snapshotIs("x" + databaseAt(1).Snapshot(t)[1:]),
		"e2: it does not answer":           func(r *roletest.Role) { r.Lost["e2"] = true },
		"Run with no --limit":              func(r *roletest.Role) { r.Inventory.Batch = []string{"e1"} },
		"and the inventory lacks it":       func(r *roletest.Role) { r.List("e1") },
		"more than zero":                   func(r *roletest.Role) { r.Variables["e2"]["etcd_restore_timeout"] = 0 },
		"etcd_restore_accept_foreign=true": snapshotIs(foreign.Snapshot(t)),
		"e1 and e2 would both be": func(r *roletest.Role) {
			for _, host := range r.Etcd.Hosts {
				_, _ = envfile.WriteEnvFile(host.Path("etcd.env"), etcdhost.Settings{etcdhost.PeerURLs: "https://a:1"})
			}
		},
		"is version 3.5.9":            etcdutlIs(fmt.Sprintf(etcdutl, "3.5.9")),
		"could not restore":           etcdutlIs(fmt.Sprintf(etcdutl, "3.6.0") + "exit 1"),
		"install etcdutl 3.5.10 or l": func(r *roletest.Role) { os.Remove(r.Etcd.Hosts["e2"].Path("etcdutl")) },
	} {
		r := newRole(t)
		arrange(r)
		run(r)
		roletest.ExpectWords(t, words, r.Failure)
		roletest.Expect(t, "", r.Etcd.Log())
	}
}

func TestALiveMemberThatTurnsUsAwayIsNotRestored(t *testing.T) {
	r := newRole(t)
	r.Etcd.Deny("Cluster/MemberList", "Maintenance/Status")
	run(r)
	roletest.ExpectWords(t, "may be healthy, but turns us away", r.Failure)
	roletest.Expect(t, "", r.Etcd.Log())
}

func TestAControlPlaneHostThatSentNothingIsAnObstacle(t *testing.T) {
	r := newRole(t)
	r.Begin(nil)
	r.Inventory.ControlPlane = []string{"cp1"}
	r.Once("plan", nil)
	roletest.ExpectWords(t, "cp1: it does not answer", r.Failure)
}
