package etcdrestore

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/internal/fake/hosttest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/fake/roletest"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
	envfile "keelson/internal/system/program"
	"keelson/modules/etcdhosts"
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
	r := roletest.New(t, Job, slices.Concat(Role.Operations, etcdhosts.Actions), "e1", "e2")
	for i, name := range r.Inventory.Etcd {
		hosttest.WriteFile(t, r.Etcd.Hosts[name].Path("etcdutl"), fmt.Sprintf(etcdutl, "3.5.10"))
		hosttest.WriteData(t, r.Etcd.Hosts[name].Path("etcdutl.result"), uint64(i+1), restoredCluster)
	}
	snapshot := filepath.Join(t.TempDir(), "a snapshot.db")
	hosttest.WriteFile(t, snapshot, databaseAt(1).Snapshot(t))
	r.Variables["all"]["etcd_restore_snapshot"], r.Variables["all"]["etcd_restore_confirm"] = snapshot, true
	return r
}

func run(r *roletest.Role) { r.Run() }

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
	run(r)
	roletest.Expect(t, []any{"", []string(nil)}, []any{r.Failure, r.Changed})
}

func TestEveryOldMemberStopsBeforeANewOneStarts(t *testing.T) {
	r := newRole(t)
	r.Etcd.Advance(r.Etcd.Members()[1], 42)
	for name, revision := range map[string]int{"e1": 3, "e2": 4} {
		hosttest.WriteFile(t, r.Etcd.Hosts[name].Path("data/member/snap/db"), databaseAt(revision).Text(t))
	}
	r.Check = true
	run(r)
	roletest.Expect(t, []any{"", []string{"e1", "e2"}}, []any{r.Etcd.Log(), r.Changed})
	r.Check = false
	run(r)
	roletest.Expect(t, true, operationtest.Statistic[statistic](t, r.Ended).Restored)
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
		r.KillAfter(most)
		run(r)
		finished, r.BeforeStep = !r.WasKilled, nil
		roletest.Expect(t, "", r.Failure)
		run(r)
		expectRestored(t, r)
	}
}

// killLate runs a restore up to its last steps.
func killLate(r *roletest.Role) {
	r.Before("that the restore is finished", operationtest.Kill)
	run(r)
}

func TestARestoreThatWasKilledLateIsFinishedWithoutItsFileAndBegunAnewOnlyWhenAsked(t *testing.T) {
	r := newRole(t)
	killLate(r)
	first := lastRestore(r.Etcd.Hosts["e1"])
	r.Variables["all"]["etcd_restore_again"] = true
	r.Check = true
	run(r)
	roletest.ExpectWords(t, "e1, e2: put the restored data in place", r.Summary)

	r.Variables["all"]["etcd_restore_again"], r.Check = false, false
	roletest.Expect(t, nil, os.Remove(snapshotPath(r)))
	run(r)
	roletest.Expect(t, []string{"", first}, []string{r.Failure, lastRestore(r.Etcd.Hosts["e1"])})
	run(r)
	roletest.ExpectWords(t, "neither the controller nor", r.Failure)
}

func TestARestoredClusterThatHasOtherMembersByNowIsNotRestoredAgain(t *testing.T) {
	for _, restore := range []func(*roletest.Role){killLate, run} {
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
	r.Check = true
	run(r)
	roletest.ExpectWords(t, "e1, e2: put the restored data in place", r.Summary)
}

// stageOnly leaves a restore that was killed before it stopped anything.
func stageOnly(r *roletest.Role) {
	r.Before("renew the hold", operationtest.Kill)
	run(r)
	r.BeforeStep = nil
}

func TestTheJournalOfAHostThatWasAwayResumesNothing(t *testing.T) {
	r := newRole(t)
	path := r.Etcd.Hosts["e1"].Path("data/keelson-restore.json")
	stageOnly(r)
	stale, _ := os.ReadFile(path)
	r.Variables["all"]["etcd_restore_again"] = true
	run(r)
	r.Variables["all"]["etcd_restore_again"] = false
	hosttest.WriteFile(t, path, strings.Replace(string(stale), fmt.Sprintf(`"%d"`, restoredCluster), `"7"`, 1))
	run(r)
	roletest.Expect(t, []any{"", []string(nil)}, []any{r.Failure, r.Changed})
}

func TestAStagedRestoreThatWouldSetTheRevisionBackBeginsAnew(t *testing.T) {
	r := newRole(t)
	stageOnly(r)
	r.Etcd.Advance(r.Etcd.Members()[1], 3_000_000_000)
	run(r)
	roletest.ExpectWords(t, "--bump-revision=4000000000", lastRestore(r.Etcd.Hosts["e1"]))
}

func TestARestoreThatStoppedNothingDoesNotHideTheOneBefore(t *testing.T) {
	r := newRole(t)
	run(r)
	first, second := snapshotPath(r), filepath.Join(t.TempDir(), "second.db")
	hosttest.WriteFile(t, second, databaseAt(2).Snapshot(t))
	r.Variables["all"]["etcd_restore_snapshot"] = second
	stageOnly(r)
	r.Variables["all"]["etcd_restore_snapshot"] = first
	run(r)
	roletest.ExpectWords(t, "was restored from this snapshot before", r.Summary)
}

func TestARestoreOnceMoreThatStoppedNothingArmsNoLaterRun(t *testing.T) {
	r := newRole(t)
	run(r)
	for i, name := range r.Inventory.Etcd {
		hosttest.WriteData(t, r.Etcd.Hosts[name].Path("etcdutl.result"), uint64(i+1), restoredCluster+1)
	}
	r.Variables["all"]["etcd_restore_again"] = true
	stageOnly(r)
	r.Variables["all"]["etcd_restore_again"] = false
	run(r)
	roletest.ExpectWords(t, "was restored from this snapshot before", r.Summary)
}

func TestAWipedMemberThatLearnedTheIDsHasNoRestoredData(t *testing.T) {
	r := newRole(t)
	killLate(r)
	r.Etcd.Hosts["e2"].Stop()
	log := r.Etcd.Hosts["e2"].Path("data/member/wal/0-0.wal")
	whole, _ := os.ReadFile(log)
	hosttest.WriteFile(t, log, string(whole[:len(whole)-10])) // less its one entry
	r.Check = true
	run(r)
	roletest.ExpectWords(t, "e1, e2: put the restored data in place", r.Summary)
}

func TestTheCopyOfALostSnapshotIsOfferedAndKept(t *testing.T) {
	r := newRole(t)
	stageOnly(r)
	copied := r.Etcd.Hosts["e2"].Path("backups/keelson-restoring.db")
	r.Etcd.Hosts["e1"].LoseDisk()
	hosttest.WriteFile(t, copied, "")
	roletest.Expect(t, nil, os.Rename(snapshotPath(r), copied))
	run(r)
	roletest.ExpectWords(t, "as "+copied+", which you may name", r.Failure)
	r.Variables["all"]["etcd_restore_snapshot"] = copied
	run(r)
	_, err := etcdsnapshot.Verify(copied)
	roletest.Expect(t, []any{"", nil}, []any{r.Failure, err})
}

func TestOldDataThatCannotBeSavedIsNamed(t *testing.T) {
	r := newRole(t)
	run(r)
	roletest.ExpectWords(t, "The old data of e1 is only renamed", r.Warnings...)
}

func TestARestoreThatAnotherHasOvertakenBeforeTheHoldRestoresNothing(t *testing.T) {
	r := newRole(t)
	other := *r
	other.Play = operationtest.NewPlay(t, r.Inventory)
	other.Variables, other.Endpoints, other.Controller.Run = r.Variables, r.Endpoints, "another"
	r.Before("take the hold", func() bool {
		run(&other)
		return true
	})
	run(r)
	roletest.ExpectWords(t, "was restored from this snapshot before", r.Summary)
	roletest.Expect(t, []string{"", "stop e1, stop e2, start e1, start e2"}, []string{r.Failure, r.Etcd.Log()})
}

func TestDataThatWasReplacedUnderTheHoldStopsTheRestore(t *testing.T) {
	r := newRole(t)
	r.Before("beside the old data", func() bool {
		hosttest.WriteData(t, r.Etcd.Hosts["e1"].Path("data"), 1, restoredCluster)
		return true
	})
	run(r)
	roletest.ExpectWords(t, "replaced since this run made its plan", r.Failure)
}

func TestAMemberWithAnotherListEndsTheRestoreWhichSaysWhatItDid(t *testing.T) {
	r := newRole(t)
	r.Before("stop etcd", func() bool {
		r.Etcd.Add(etcd.Member{Name: "e9", PeerURLs: []string{"https://192.0.2.9:2380"}})
		return true
	})
	run(r)
	roletest.ExpectWords(t, "should have 2 members", r.Failure)
	roletest.ExpectWords(t, "e1, e2: stop etcd", r.Failure)
	roletest.ExpectWords(t, `keelson.kube.etcd_restore -e '{"etcd_restore_snapshot":"`+snapshotPath(r)+`"}'`+"\n",
		r.Failure)
	roletest.Expect(t, []string{"e1", "e2"}, r.Changed)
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

func TestAControlPlaneHostThatCannotBeInspectedIsAnObstacle(t *testing.T) {
	r := newRole(t)
	r.Inventory.ControlPlane, r.Inventory.Batch = []string{"cp1"}, []string{"e1", "e2", "cp1"}
	r.Variables["cp1"] = operationtest.Object{"etcd_restore_env_file": []string{"no text"}}
	run(r)
	roletest.ExpectWords(t, "Nothing was changed: cp1: ", r.Failure)
}
