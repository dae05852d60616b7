package etcdsnapshot

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"keelson/internal/base/protobuf"
	"keelson/internal/fake/hosttest"
	"keelson/internal/fake/operationtest"
	"keelson/internal/fake/roletest"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/modules/etcdhosts"
)

func newRole(t *testing.T) *roletest.Role {
	t.Parallel()
	return roletest.New(t, Job, actions, "e1", "e2", "e3")
}

var actions = slices.Concat(Role.Operations, etcdhosts.Actions)

func run(r *roletest.Role) statistic {
	r.Run()
	return operationtest.Statistic[statistic](r.T, r.Ended)
}

func firstFolder(r *roletest.Role) []string {
	const host = "e1"
	paths, _ := filepath.Glob(r.Etcd.Hosts[host].Path("backups/*"))
	return paths
}

func TestASnapshotIsFetchedInSealedParts(t *testing.T) {
	r := newRole(t)
	data := bytes.Repeat([]byte("secret!!"), (etcdsnapshot.PartSize+4096)/8)
	r.Etcd.Store(data)
	r.Variables["all"]["etcd_snapshot_fetch_dir"] = t.TempDir()
	taken := run(r)
	roletest.Expect(t, "", r.Failure)
	for _, path := range []string{taken.Path, taken.Fetched} {
		content, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		roletest.Expect(t, []any{true, os.FileMode(0o600)}, []any{bytes.HasPrefix(content, data), info.Mode()})
	}
	roletest.Expect(t, false, strings.Contains(r.Mail(), base64.StdEncoding.EncodeToString(data[:24])))
	roletest.ExpectWords(t, "e1: copy the snapshot to "+taken.Fetched+" on the controller", r.Summary)
}

func TestKeepRemovesOnlyItsOwnAndOnlyAfterAGoodSnapshot(t *testing.T) {
	r := newRole(t)
	r.Variables["all"]["etcd_snapshot_keep"] = 1
	r.Etcd.Store(database(t))
	first := run(r).Path
	others := []string{strings.TrimSuffix(first, ".db") + "-before-restore.db", filepath.Dir(first) + "/a.db"}
	for _, path := range others {
		hosttest.WriteFile(t, path, "")
	}
	r.Etcd.Advance(r.Etcd.Members()[0], 5)
	r.Check = true
	roletest.Expect(t, []any{[]string{first}, 3}, []any{run(r).Removed, len(firstFolder(r))})
	r.Check = false
	second := run(r).Path
	roletest.Expect(t, []string{others[1], others[0], second}, firstFolder(r))

	r.Etcd.Advance(r.Etcd.Members()[0], 6)
	r.Etcd.Hosts["e2"].Stop()
	r.Etcd.Hosts["e3"].Stop()
	roletest.Expect(t, []any{[]string{}, 4}, []any{run(r).Removed, len(firstFolder(r))})
}

// database is a member's file that holds these writes.
func database(t *testing.T, writes ...etcd.Write) []byte {
	path := filepath.Join(t.TempDir(), "db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true})
	roletest.Expect(t, nil, err)
	roletest.Expect(t, nil, errors.Join(db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte("key"))
		for i, write := range writes {
			err = errors.Join(err, bucket.Put([]byte{byte(i)}, protobuf.Marshal(write)))
		}
		return err
	}), db.Close()))
	content, _ := os.ReadFile(path)
	return content
}

func TestNothingIsPrunedForAClusterThatDoesNotGoOnFromTheSnapshots(t *testing.T) {
	write := func(key string, created, revision int64, value string) etcd.Write {
		return etcd.Write{Key: key, CreateRevision: created, Revision: revision, Value: value}
	}
	for name, now := range map[string]struct {
		revision uint64
		key      etcd.Write
		failure  string
	}{
		"emptied":          {1, etcd.Write{}, "etcd is at revision 1, and was at 9"},
		"filled again":     {50, write("a", 2, 2, "another"), "another cluster"},
		"in another order": {50, write("a", 3, 3, "first"), "another cluster"},
		"with other keys":  {50, write("b", 2, 2, "first"), "another cluster"},
		"restored":         {1e9, write("a", 2, 2, "first"), ""},
		"overwritten":      {50, write("a", 2, 40, "later"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRole(t)
			r.Variables["all"]["etcd_snapshot_keep"] = 1
			r.Etcd.Store(database(t, write("a", 2, 2, "first"), write("gone", 3, 3, ""), write("gone", 0, 0, "")))
			r.Etcd.Advance(r.Etcd.Members()[0], 9)
			good := filepath.Join(filepath.Dir(run(r).Path), "keelson-"+hostname()+"-20200101T000000Z-r9.db")
			roletest.Expect(t, nil, os.Rename(firstFolder(r)[0], good))
			r.Etcd.Advance(r.Etcd.Members()[0], now.revision)
			r.Etcd.Put(now.key)
			for _, r.Check = range []bool{true, false} {
				if run(r); now.failure == "" {
					roletest.Expect(t, "", r.Failure)
				} else {
					roletest.ExpectWords(t, now.failure, r.Failure)
				}
			}
			files := firstFolder(r)
			roletest.Expect(t, now.failure != "", files[0] == good)
			roletest.Expect(t, now.failure != "", strings.HasSuffix(files[len(files)-1], "-suspect.db"))
		})
	}
}

func TestAnEmptiedEtcdIsSeenWhileTheHostWithTheSnapshotsIsStopped(t *testing.T) {
	r := newRole(t)
	r.Etcd.Store(database(t))
	r.Etcd.Advance(r.Etcd.Members()[0], 9)
	good := run(r).Path
	r.Etcd.Hosts["e1"].Stop()
	r.Etcd.Advance(r.Etcd.Members()[1], 1)
	taken := run(r)
	roletest.Expect(t, []any{"e2", true}, []any{taken.Host, strings.HasSuffix(taken.Path, "-suspect.db")})
	roletest.ExpectWords(t, "was at 9 when e1:"+good, r.Warnings...)
	r.Variables["all"]["etcd_snapshot_keep"], r.Check = 1, true
	run(r)
	roletest.ExpectWords(t, "would be set apart", r.Failure)
}

func TestASnapshotThatCannotBeComparedPrunesNothingAndAdvisesNoRestore(t *testing.T) {
	r := newRole(t)
	r.Variables["all"]["etcd_snapshot_keep"] = 1
	r.Etcd.Store(database(t, etcd.Write{Key: "a", CreateRevision: 2, Revision: 2}))
	good := filepath.Join(filepath.Dir(run(r).Path), "keelson-"+hostname()+"-20200101T000000Z-r0.db")
	roletest.Expect(t, nil, os.Rename(firstFolder(r)[0], good))
	r.Etcd.Deny("KV/Range")
	run(r)
	roletest.ExpectWords(t, "the next run tries again, since etcd could not be compared", r.Warnings...)
	roletest.Expect(t, []any{"", 2}, []any{r.Failure, len(firstFolder(r))})
}

func hostname() string {
	name, _ := os.Hostname()
	return name
}

func TestWithoutAQuorumItTakesTheSurvivorThatIsFurthestAhead(t *testing.T) {
	t.Parallel()
	r := roletest.New(t, Job, actions, "e1", "e2", "e3", "e4")
	r.Etcd.Hosts["e1"].Stop()
	r.Etcd.Hosts["e4"].Stop()
	r.Lost["e1"] = true
	r.Etcd.Advance(r.Etcd.Members()[1], 5)
	r.Etcd.Advance(r.Etcd.Members()[2], 9)
	taken := run(r)
	roletest.Expect(t, []any{"", "e2", int64(9), false}, []any{r.Failure, taken.Host, taken.Revision, taken.Healthy})
	roletest.ExpectWords(t, "the member that is furthest ahead", r.Warnings...)
}

func TestKubespraysRetentionIsNamedAndRemovesNothing(t *testing.T) {
	r := newRole(t)
	r.Variables["all"]["etcd_backup_retention_count"] = 3
	run(r)
	roletest.ExpectWords(t, "etcd_backup_retention_count counts only", r.Warnings...)
}

func TestBadInputSavesNothing(t *testing.T) {
	for words, arrange := range map[string]func(*roletest.Role){
		"cannot keep -1":               func(r *roletest.Role) { r.Variables["all"]["etcd_snapshot_keep"] = -1 },
		"give an absolute path":        func(r *roletest.Role) { r.Variables["all"]["etcd_snapshot_fetch_dir"] = "here" },
		"own authentication denies us": func(r *roletest.Role) { r.Etcd.Deny("Maintenance/Snapshot") },
		"no host of the etcd group in this play can take one": func(r *roletest.Role) {
			for _, host := range r.Etcd.Hosts {
				host.Stop()
			}
		},
	} {
		t.Run(words, func(t *testing.T) {
			r := newRole(t)
			arrange(r)
			run(r)
			roletest.ExpectWords(t, words, r.Failure)
			roletest.Expect(t, false, strings.Contains(r.Failure, "cannot write"))
			roletest.Expect(t, nil, firstFolder(r))
		})
	}
}

// withAnOldSnapshot returns a role that keeps one snapshot and fetches it, and the file that it would prune.
func withAnOldSnapshot(t *testing.T) (r *roletest.Role, old, fetchDir string) {
	r, fetchDir = newRole(t), t.TempDir()
	r.Variables["all"]["etcd_snapshot_keep"], r.Variables["all"]["etcd_snapshot_fetch_dir"] = 1, fetchDir
	old = r.Etcd.Hosts["e1"].Path("backups/keelson-" + hostname() + "-20200101T000000Z-r0.db")
	hosttest.WriteFile(t, old, "")
	return r, old, fetchDir
}

func TestAFetchThatCannotWorkIsRefusedFirst(t *testing.T) {
	r, old, fetchDir := withAnOldSnapshot(t)
	hosttest.WriteFile(t, fetchDir+"/file", "")
	r.Variables["all"]["etcd_snapshot_fetch_dir"] = fetchDir + "/file"
	for _, r.Check = range []bool{true, false} {
		run(r)
		roletest.ExpectWords(t, "on the controller, cannot write in "+fetchDir+"/file: not a directory", r.Failure)
		roletest.Expect(t, []string{old}, firstFolder(r))
	}
}

func TestNothingIsPrunedUntilTheCopyHasArrived(t *testing.T) {
	r, old, fetchDir := withAnOldSnapshot(t)
	r.Before("copy the snapshot", func() bool { return os.RemoveAll(fetchDir) == nil })
	taken := run(r)
	roletest.Expect(t, []any{[]string{old, taken.Path}, "", 0}, []any{firstFolder(r), taken.Fetched, len(taken.Removed)})
}

func TestNothingIsPrunedForASnapshotThatIsGone(t *testing.T) {
	r, old, _ := withAnOldSnapshot(t)
	r.Before("remove older", func() bool { return os.Remove(firstFolder(r)[1]) == nil })
	run(r)
	roletest.ExpectWords(t, "the new snapshot is gone", r.Failure)
	roletest.Expect(t, []string{old}, firstFolder(r))
}

func TestTwoFetchesShareADirectoryAndClearAKilledOne(t *testing.T) {
	first, _, fetchDir := withAnOldSnapshot(t)
	second := roletest.New(t, Job, actions, "e1")
	second.Variables["all"]["etcd_snapshot_fetch_dir"] = fetchDir
	second.Etcd.Advance(second.Etcd.Members()[0], 7)
	killed, anHourAgo := fetchDir+"/.keelson-arriving/parts", time.Now().Add(-time.Hour)
	hosttest.WriteFile(t, killed, "secrets")
	roletest.Expect(t, nil, os.Chtimes(killed, anHourAgo, anHourAgo))

	first.Before("read part 1", func() bool { return run(second).Fetched != "" })
	run(first)
	entries, _ := os.ReadDir(fetchDir)
	roletest.Expect(t, []any{"", "", 2}, []any{first.Failure, second.Failure, len(entries)})
}

func TestTwoSnapshotsOfOneSecondAreTwoFiles(t *testing.T) {
	r := newRole(t)
	for range 3 {
		run(r)
	}
	roletest.Expect(t, 3, len(firstFolder(r)))
}

func TestAnotherMemberTakesItAndLeftoversAreCleared(t *testing.T) {
	r := newRole(t)
	hosttest.WriteFile(t, r.Etcd.Hosts["e1"].Path("backups"), "no directory")
	leftover := r.Etcd.Hosts["e3"].Path("backups/.keelson-1.tmp")
	hosttest.WriteFile(t, leftover, "secrets")
	for _, r.Check = range []bool{true, false} {
		host := run(r).Host
		_, err := os.Stat(leftover)
		roletest.Expect(t, []any{"e2", r.Check}, []any{host, err == nil})
		roletest.ExpectWords(t, "e1: cannot write in", r.Warnings...)
	}
}

func TestFilesThatAreNeverPrunedAreNamed(t *testing.T) {
	r, old, _ := withAnOldSnapshot(t)
	renamed := filepath.Join(filepath.Dir(old), "keelson-former-name-20200101T000000Z-r0.db")
	early := strings.Replace(old, "-20200101T", "-29990101T", 1)
	hosttest.WriteFile(t, renamed, "")
	hosttest.WriteFile(t, early, "")
	roletest.Expect(t, []any{[]string{old}, 3}, []any{run(r).Removed, len(firstFolder(r))})
	roletest.ExpectWords(t, "an earlier name of this one. Remove those that you do not need: "+renamed, r.Warnings...)
	roletest.ExpectWords(t, "this host's clock. Remove those that you do not need: "+early, r.Warnings...)
}

func TestADenialOnTheControllerDoesNotAdviseBecome(t *testing.T) {
	err := etcdhosts.OnController(os.ErrPermission)
	roletest.ExpectWords(t, "become has no effect there", err.Error())
	roletest.Expect(t, false, errors.Is(err, os.ErrPermission)) // which would add that advice
}
