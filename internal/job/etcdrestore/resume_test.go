package etcdrestore

import (
	"testing"

	"keelson/internal/system/etcdhost"
)

func TestARestoreThatHasStoppedAnythingHidesTheOneBefore(t *testing.T) {
	first := &Journal{Intent: Intent{Checksum: "first"}, Finished: true}
	for _, c := range []struct {
		isMarked, isParked bool
		want               int
	}{{false, false, 1}, {true, false, 0}, {false, true, 0}} {
		r := Request{Members: []etcdhost.Host{{Name: "e1"}}, Snapshot: &Snapshot{}, HasBegun: c.isMarked}
		r.Snapshot.Checksum = "first"
		r.Surveys = map[string]Survey{
			"e1":  {Journal: &Journal{Intent: Intent{Checksum: "second"}, Earlier: first}},
			"cp1": {HasParkedPods: c.isParked},
		}
		if got := len(r.journals()); got != c.want {
			t.Errorf("%+v: there are %d journals", c, got)
		}
	}
}
