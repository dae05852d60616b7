package etcdmembers

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/internal/engine/hold"
	"keelson/internal/fake/etcdtest"
	"keelson/internal/fake/hosttest"
	"keelson/internal/fake/roletest"
	"keelson/internal/system/etcd"
)

// differ gives the members at these places other data than the rest have, and than a new member gets.
func differ(r *roletest.Role, places ...int) {
	for _, i := range places {
		r.Etcd.Hold(r.Etcd.Members()[i], etcdtest.Content{Hash: 7})
	}
}

func TestMembersAreReplacedOnlyAfterAllThatDifferAreOut(t *testing.T) {
	r := newRole(t, "e1", "e2", "e3")
	differ(r, 0, 1)
	r.Variables["all"]["etcd_members_replace"] = "e1,e2"
	labels := run(r)
	first := func(words string) int {
		return slices.IndexFunc(labels, func(label string) bool { return strings.Contains(label, words) })
	}
	roletest.Expect(t, true, first("remove the member 2") >= 0 && first("remove the member 2") < first("as a learner"))
	roletest.ExpectWords(t, "snapshot on e3", labels...)
	expectConverged(t, r)
	aside, _ := filepath.Glob(r.Etcd.Hosts["e1"].Path("data/member.before-join-*"))
	roletest.Expect(t, 1, len(aside))
}

func TestTheOldMemberOfAReinstalledHostIsRemovedThroughAHealthyOne(t *testing.T) {
	t.Parallel()
	r := roletest.New(t, Job, Role.Operations, "e1", "e2", "e3", "e4", "e5")
	differ(r, 0)
	r.Etcd.Hosts["e2"].LoseDisk()
	r.Variables["all"]["etcd_members_replace"], r.Check = "e1", true
	run(r)
	roletest.ExpectWords(t, "e3: remove the old member", r.Summary)
}

func TestALostControlPlaneHostRefusesARemovalInACheckToo(t *testing.T) {
	r := newRole(t, "e1", "e2", "e3")
	jobs["the leader leaves"](r)
	r.Inventory.ControlPlane, r.Lost["cp1"] = []string{"cp1"}, true
	for _, r.Check = range []bool{true, false} {
		run(r)
		roletest.ExpectWords(t, "Nothing was changed, since cp1 does not answer", r.Failure)
		roletest.Expect(t, nil, r.Changed)
	}
}

func TestAnUnfinishedRotationKeepsOutANewMemberAndNoRemoval(t *testing.T) {
	r := newRole(t, "e1", "e2", "e3")
	store := hold.In(r.HoldDir("e2"))
	roletest.Expect(t, nil, errors.Join(os.Mkdir(store.Dir, 0o700),
		store.WriteMarks(hold.Marks{"etcd_rotate_ca": {Serial: 1, Unfinished: true, Command: "rotate"}})))
	r.List("e1", "e2", "e3", "e4")
	run(r)
	roletest.ExpectWords(t, "keelson.kube.etcd_rotate_ca is unfinished", r.Failure)
	jobs["the leader leaves"](r)
	run(r)
	expectConverged(t, r)
}

func TestAnAlarmIsNamedAndStopsNoRemoval(t *testing.T) {
	r := newRole(t, "e1", "e2", "e3")
	r.Etcd.Raise(r.Etcd.Members()[0], etcd.NoSpace)
	jobs["a dead host is replaced"](r)
	run(r)
	roletest.Expect(t, []any{"e4", 3}, []any{r.Etcd.Members()[2].Name, len(r.Etcd.Members())})
	roletest.ExpectWords(t, "takes no writes under the alarm NOSPACE", r.Failure)
}

func TestALearnerThatWasLeftOverComesFirst(t *testing.T) {
	r := newRole(t, "e1")
	r.List("e1", "e2", "e3")
	through := r.Etcd.Access().At(r.Etcd.Members()[0].ClientURLs[0])
	roletest.Expect(t, nil, through.AddLearner(t.Context(), []string{r.Etcd.Hosts["e3"].PeerURL()}))
	r.Check = true
	run(r)
	expectInOrder(t, r.Summary, "finish adding e3", "add e2")

	r.Etcd.Hosts["e3"].Start()
	r.List("e1", "e2")
	r.Variables["all"]["etcd_members_remove"] = "e3"
	run(r)
	expectInOrder(t, r.Summary, "remove the member", "add e2")
}

func expectInOrder(t *testing.T, text, first, second string) {
	t.Helper()
	_, after, _ := strings.Cut(text, first)
	roletest.ExpectWords(t, second, after)
}

func TestARemovedNamePassesAfterItsFirstKeeperHasGoneToo(t *testing.T) {
	r := newRole(t, "e1", "e2", "e3")
	r.Lost["e3"], r.Variables["all"]["etcd_members_remove"] = true, "e3"
	r.List("e1", "e2")
	run(r)
	r.Etcd.Hosts["e1"].LoseDisk()
	r.Etcd.Hosts["e1"].Start()
	roletest.Expect(t, nil, os.Remove(r.Etcd.Hosts["e1"].Path(".keelson-etcd-removed")))
	expectConverged(t, r)
}

func cloneInto(r *roletest.Role, name string) {
	r.List("e2", "e3", "clone")
	_ = os.CopyFS(r.Etcd.Hosts["clone"].Path("data"), os.DirFS(r.Etcd.Hosts["e1"].Path("data")))
	r.Variables["all"]["etcd_members_remove"] = name
}

var refusalsOverData = map[string]func(*roletest.Role){
	"To keep that of e3, run with -e etcd_members_replace=e1,e2": func(r *roletest.Role) { differ(r, 2) },
	"hold different data": func(r *roletest.Role) {
		differ(r, 0, 1)
		r.List("e1", "e2", "e3", "e4")
		r.Variables["all"]["etcd_members_replace"] = "e1"
	},
	"CORRUPT for the member on e2": func(r *roletest.Role) { r.Etcd.Raise(r.Etcd.Members()[1], etcd.Corrupt) },
	"lists every host":             func(r *roletest.Role) { r.Variables["all"]["etcd_members_replace"] = "e1,e2,e3" },
	"no host of the etcd group":    func(r *roletest.Role) { r.Variables["all"]["etcd_members_replace"] = "e9" },
	`leave it out: the nearest names are "e3"`: func(r *roletest.Role) {
		r.Variables["all"]["etcd_members_remove"] = "ee3"
	},
	"lists e3, which is ambiguous": func(r *roletest.Role) {
		r.Etcd.Add(etcd.Member{Name: "e3", PeerURLs: []string{"https://192.0.2.77:2380"}})
		r.List("e1", "e2")
		r.Variables["all"]["etcd_members_remove"] = "e3"
	},
	"e1 and clone hold the data": func(r *roletest.Role) { cloneInto(r, "e1") },
	"taken for a clone":          func(r *roletest.Role) { cloneInto(r, "192.0.2.1") },
	"e4 holds the etcd data of another cluster": func(r *roletest.Role) {
		r.List("e1", "e2", "e3", "e4")
		hosttest.WriteData(r.T, r.Etcd.Hosts["e4"].Path("data"), 77, 0xdead)
	},
}
