package etcdsnapshot

import (
	"strings"
	"testing"

	"keelson/internal/fake/etcdtest"
	"keelson/internal/fake/roletest"
)

func TestMembersThatDifferGiveASuspectSnapshotOfTheFullOneAndPruneNothing(t *testing.T) {
	r := newRole(t)
	r.Etcd.Store(database(t))
	good := run(r).Path
	r.Etcd.Hold(r.Etcd.Members()[2], etcdtest.Content{Revision: 22, Keys: 21})
	r.Etcd.Advance(r.Etcd.Members()[2], 22)
	r.Variables["all"]["etcd_snapshot_keep"] = 1
	run(r)
	roletest.ExpectWords(t, "The snapshot is of e3, and etcd's members hold different data", r.Failure)
	files := firstFolder(r)
	roletest.Expect(t, []any{2, good, true}, []any{len(files), files[0], strings.HasSuffix(files[1], "-r22-suspect.db")})
}
