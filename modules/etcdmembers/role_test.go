package etcdmembers

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/internal/fake/hosttest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/fake/roletest"
	"keelson/internal/system/etcd"
)

func newRole(t *testing.T, members ...string) *roletest.Role {
	t.Parallel()
	return roletest.New(t, Job, Role.Operations, members...)
}

// run returns the labels of the steps after the inspection.
func run(r *roletest.Role) []string {
	r.Run()
	return slices.DeleteFunc(r.Steps, func(label string) bool { return strings.HasPrefix(label, "inspect ") })
}

// expectConverged wants the inventory's hosts as the only members, all voting, and nothing left to do.
func expectConverged(t *testing.T, r *roletest.Role) {
	t.Helper()
	roletest.Expect(t, "", r.Failure)
	var want, got []string
	for _, name := range r.Inventory.Etcd {
		want = append(want, fmt.Sprint(name, []string{r.Etcd.Hosts[name].PeerURL()}, false))
	}
	for _, member := range r.Etcd.Members() {
		got = append(got, fmt.Sprint(member.Name, member.PeerURLs, member.IsLearner))
	}
	roletest.Expect(t, want, slices.Sorted(slices.Values(got)))
	again := run(r)
	roletest.Expect(t, []any{"", []string{}}, []any{r.Failure, again})
}

var jobs = map[string]func(*roletest.Role){
	"grow":  func(r *roletest.Role) { r.List("e1", "e2", "e3", "e4", "e5") },
	"wiped": func(r *roletest.Role) { r.Etcd.Hosts["e1"].LoseDisk() },
	"moved": func(r *roletest.Role) {
		r.Etcd.Hosts["e2"].Address = "192.0.2.99"
		r.List("e1", "e2", "e3")
	},
	"the leader leaves": func(r *roletest.Role) {
		r.List("e2", "e3")
		r.Variables["all"]["etcd_members_remove"] = "e1"
	},
	"a corrupt member is replaced": func(r *roletest.Role) {
		differ(r, 0)
		r.Etcd.Raise(r.Etcd.Members()[0], "CORRUPT")
		r.Etcd.Raise(etcd.Member{}, "CORRUPT")
		r.Variables["all"]["etcd_members_replace"] = "e1"
	},
	"a dead host is replaced": func(r *roletest.Role) {
		r.Etcd.Hosts["e1"].Stop()
		r.List("e2", "e3", "e4")
		r.Lost["e1"], r.Variables["all"]["etcd_members_remove"] = true, "e1"
	},
}

func TestASecondRunFinishesOneThatWasKilledAfterAnyStep(t *testing.T) {
	for name, arrange := range jobs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for most, finished := 0, false; !finished; most++ {
				r := roletest.New(t, Job, Role.Operations, "e1", "e2", "e3")
				arrange(r)
				r.KillAfter(most)
				run(r)
				finished, r.BeforeStep = !r.WasKilled, nil
				roletest.Expect(t, "", r.Failure)
				run(r)
				expectConverged(t, r)
			}
		})
	}
}

func TestCheckModePredictsTheHostsAndChangesNothing(t *testing.T) {
	for name, arrange := range jobs {
		t.Run(name, func(t *testing.T) {
			r := newRole(t, "e1", "e2", "e3")
			arrange(r)
			members := r.Etcd.Members()
			r.Check = true
			run(r)
			predicted := operationtest.Statistic[statistic](t, r.Ended)
			roletest.Expect(t, []any{"", members}, []any{r.Etcd.Log(), r.Etcd.Members()})
			r.Check = false
			run(r)
			roletest.Expect(t, predicted, operationtest.Statistic[statistic](t, r.Ended))
		})
	}
}

func TestNothingToDoCostsOneSessionAMember(t *testing.T) {
	r := newRole(t, "e1", "e2", "e3")
	run(r)
	roletest.ExpectWords(t, "3 of 3 voting members are healthy, and 1 may fail", r.Summary)
	roletest.Expect(t, map[string]int{"e1": 1, "e2": 1, "e3": 1}, r.Sessions)
}

func TestALeaverHandsOverAndIsStoppedWithItsData(t *testing.T) {
	r := newRole(t, "e1", "e2", "e3")
	jobs["the leader leaves"](r)
	run(r)
	_, err := os.Stat(r.Etcd.Hosts["e1"].Path("data/member"))
	roletest.Expect(t, []any{"stop e1", true, nil}, []any{r.Etcd.Log(), r.Etcd.Leader() != 1, err})
}

func TestDataFromBeforeARestoreIsRenamed(t *testing.T) {
	r := newRole(t, "e1")
	r.List("e1", "e2")
	hosttest.WriteData(t, r.Etcd.Hosts["e1"].Path("old"), 76, 0xdead)
	roletest.Expect(t, nil,
		os.Rename(r.Etcd.Hosts["e1"].Path("old/member"), r.Etcd.Hosts["e1"].Path("data/member.before-restore-1")))
	hosttest.WriteData(t, r.Etcd.Hosts["e2"].Path("data"), 77, 0xdead)
	run(r)
	expectConverged(t, r)
	aside, _ := filepath.Glob(r.Etcd.Hosts["e2"].Path("data/member.before-join-*/wal/*"))
	roletest.Expect(t, 1, len(aside))
}

func TestAMemberThatIsDownWithItsDataIsReported(t *testing.T) {
	r := newRole(t, "e1", "e2", "e3")
	r.Etcd.Hosts["e2"].Stop()
	planned := run(r)
	roletest.ExpectWords(t, "on e2 is down, and it has data", r.Failure)
	roletest.Expect(t, []string{}, planned)
}

func TestRefusalsComeBeforeAnyChange(t *testing.T) {
	refusals := map[string]func(*roletest.Role){
		"-e etcd_members_remove=192.0.2.3": func(r *roletest.Role) { r.List("e1", "e2") },
		"e3 is still in the etcd group":    func(r *roletest.Role) { r.Variables["all"]["etcd_members_remove"] = "e3" },
		"would leave 1 of 2 voting members healthy, and a quorum is 2": func(r *roletest.Role) {
			r.Etcd.Hosts["e2"].Stop()
			r.List("e1", "e2")
			r.Variables["all"]["etcd_members_remove"] = "e3"
		},
		"1 of 3 voting members answer, and a quorum is 2": func(r *roletest.Role) {
			r.Etcd.Hosts["e2"].Stop()
			r.Etcd.Hosts["e3"].LoseDisk()
		},
		"takes no new member while one is down": func(r *roletest.Role) {
			r.Etcd.Hosts["e2"].Stop()
			r.List("e1", "e2", "e3", "e4")
		},
		"e4 could not be inspected": func(r *roletest.Role) {
			r.List("e1", "e2", "e3", "e4")
			r.Lost["e4"] = true
		},
		"Add them to --limit": func(r *roletest.Role) {
			r.List("e1", "e2", "e3", "e4")
			r.Inventory.Batch, r.Inventory.Play = []string{"e1"}, []string{"e1"}
		},
		"hold the data of one and the same member": func(r *roletest.Role) {
			r.List("e1", "e2", "e3", "clone")
			_ = os.CopyFS(r.Etcd.Hosts["clone"].Path("data"), os.DirFS(r.Etcd.Hosts["e1"].Path("data")))
		},
		"no member was changed, as the snapshot failed": func(r *roletest.Role) {
			r.List("e1", "e2", "e3", "e4")
			r.Variables["e1"]["etcd_members_snapshot_dir"] = r.Etcd.Hosts["e1"].Path("etcd.env")
		},
	}
	maps.Copy(refusals, refusalsOverData)
	for words, arrange := range refusals {
		t.Run(words, func(t *testing.T) {
			r := newRole(t, "e1", "e2", "e3")
			arrange(r)
			members := r.Etcd.Members()
			run(r)
			roletest.ExpectWords(t, words, r.Failure)
			roletest.Expect(t, []any{"", members}, []any{r.Etcd.Log(), r.Etcd.Members()})
		})
	}
}

func TestNoPasswordInTheSettingsLeavesItsHost(t *testing.T) {
	r := newRole(t, "e1")
	path := r.Etcd.Hosts["e1"].Path("etcd.env")
	text, _ := os.ReadFile(path)
	hosttest.WriteFile(t, path, string(text)+"ETCDCTL_USER=root:hunter2\nAWS_KEY=hunter2\n")
	run(r)
	roletest.Expect(t, []any{"", false}, []any{r.Failure, strings.Contains(r.Mail(), "hunter2")})
}

func TestNoRestoreIsAdvisedForAClusterThatMayBeHealthy(t *testing.T) {
	for want, arrange := range map[string]func(*roletest.Role){
		"authentication denies us": func(r *roletest.Role) { r.Etcd.Deny("Cluster/MemberList", "Maintenance/Status") },
		"is not known":             func(r *roletest.Role) { r.Lost["e1"], r.Lost["e2"] = true, true },
		"`export`": func(r *roletest.Role) {
			r.Etcd.Hosts["e1"].Stop()
			hosttest.WriteFile(t, r.Etcd.Hosts["e1"].Path("etcd.env"), "export ETCD_DATA_DIR=/d")
		},
	} {
		r := roletest.New(t, Job, Role.Operations, "e1", "e2")
		arrange(r)
		run(r)
		if roletest.ExpectWords(t, want, r.Failure); strings.Contains(r.Failure, "restore") {
			t.Errorf("got %s", r.Failure)
		}
	}
}

func TestAnExternalEtcdInStaticPodsIsNotCalledStacked(t *testing.T) {
	r := newRole(t, "e1")
	hosttest.WriteFile(t, r.Etcd.Hosts["e1"].Path("manifests/etcd.yaml"), "spec: {containers: [{command: [etcd]}]}")
	run(r)
	roletest.ExpectWords(t, "e1 runs an external etcd in a static pod", r.Failure)
}
