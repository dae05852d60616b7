package hold

import (
	"path/filepath"
	"strings"
	"testing"

	"keelson/internal/engine/operation"
	"keelson/internal/fake/operationtest"
)

func newRun(t *testing.T, root, id string, members ...string) *operationtest.Play {
	play := operationtest.NewPlay(t, operation.Inventory{Etcd: members, ControlPlane: []string{"cp"}})
	play.Controller.Run = id
	for _, host := range append(members, "cp") {
		play.Variables[host] = operationtest.Object{"keelson_hold_dir": filepath.Join(root, host)}
	}
	return play
}

// takeHold does what the role's tasks do, and returns the refusal.
func takeHold(play *operationtest.Play) string {
	for _, host := range play.Run(Claim, "cp", operationtest.Object{"job": "a job"}).Strings("hosts") {
		play.Run(Take, host, nil)
	}
	verdict := play.Run(Confirm, "cp", nil)
	if verdict["refusal"] != "" {
		releaseHold(play, verdict.Strings("hosts")...)
	}
	return verdict["refusal"].(string)
}

func releaseHold(play *operationtest.Play, hosts ...string) (warnings []string) {
	for _, host := range hosts {
		warnings = append(warnings, play.Run(Release, host, operationtest.Object{"withdraw": true}).Strings("warnings")...)
	}
	return warnings
}

func TestASecondRunStopsAtTheFirstRecordAndLeavesNoneOfItsOwn(t *testing.T) {
	root := t.TempDir()
	first, second := newRun(t, root, "1", "e2", "e3", "e4"), newRun(t, root, "2", "a", "e2", "e3")
	if refusal := takeHold(first); refusal != "" {
		t.Fatal(refusal)
	}
	for _, second.Check = range []bool{true, false} {
		if refusal := takeHold(second); !strings.Contains(refusal, "cp says that the cluster is held by a job") {
			t.Errorf("got %q", refusal)
		}
	}
	if left, _ := filepath.Glob(root + "/a/*"); len(left) > 0 || second.Sessions["e2"] > 0 {
		t.Errorf("it left %v, and made the sessions %v", left, second.Sessions)
	}
	first.Lost["e4"] = true
	if warnings := releaseHold(first, "cp", "e2", "e3", "e4"); len(warnings) != 1 || takeHold(second) != "" {
		t.Errorf("the hold was not released: %q", warnings)
	}
}

func TestTheHoldNeedsMostMembersOrMostOfTheControlPlane(t *testing.T) {
	for lost, isRefused := range map[string]bool{"e1 cp": false, "e1 e2 e3": false, "e1 e2 cp": true} {
		play := newRun(t, t.TempDir(), "1", "e1", "e2", "e3", "e4")
		for host := range strings.FieldsSeq(lost) {
			play.Lost[host] = true
		}
		if refusal := takeHold(play); strings.Contains(refusal, "e2: no route to host") != isRefused {
			t.Errorf("without %s: got %q", lost, refusal)
		}
	}
}
