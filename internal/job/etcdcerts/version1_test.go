package etcdcerts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"keelson/internal/base/seal"
)

// These tests hold the promise that what a release stored on a host opens in every later one.

func storedByVersion1(t *testing.T, stage Stage) *cluster {
	c := newCluster(t)
	c.members, c.clients = []string{"e1"}, []string{"cp"}
	c.request.Members, c.request.Nodes = []Member{{Name: "e1"}}, []string{"e1", "cp"}
	archive, err := txtar.ParseFile("testdata/version1/" + stage.String() + ".txtar")
	c.must(err)
	for _, file := range archive.Files {
		path := filepath.Join(c.root, file.Name)
		c.must(os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(strings.TrimSpace(string(file.Data)), "-> "); isLink {
			c.must(os.Symlink(filepath.Join(c.root, target), path))
		} else {
			c.write(file.Name, file.Data)
		}
	}
	return c
}

func TestADirectoryOfVersion1IsUnderstoodInEachStage(t *testing.T) {
	for stored, found := range map[Stage]Stage{
		Steady: Steady, Trust: Trust, Reissue: Reissue, Drop: Drop, Finish: Steady,
	} {
		t.Run(stored.String(), func(t *testing.T) {
			c := storedByVersion1(t, stored)
			plan, err := c.plan()
			c.must(err)
			c.expect([]any{found, 0, 0}, []any{plan.Stage, len(plan.Changes), len(plan.Failures)})
			if found == Steady {
				return
			}
			for c.request.Goal = found; c.request.Goal <= Finish; c.request.Goal++ {
				c.run()
			}
			finished := storedByVersion1(t, Finish)
			c.expect(finished.glob("*/*.pem"), c.glob("*/*.pem"))
			for _, path := range finished.glob("*/ca*.pem") {
				c.expect(finished.read(path), c.read(path))
			}
		})
	}
}

func TestASealingKeyOfVersion1StillOpens(t *testing.T) {
	c := storedByVersion1(t, Steady)
	key, err := seal.LoadOrCreate(c.dir("cp").Path)
	c.must(err)
	secret, err := key.Open("etcd_certs bundle", "cp", strings.TrimSpace(string(c.read("sealed"))))
	c.must(err)
	c.expect("sealed by version 1", string(secret))
}
