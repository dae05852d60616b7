package hold

import (
	"errors"
	"maps"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/fake/clocktest"
)

func newStore(t *testing.T) Store {
	return Store{Dir: t.TempDir() + "/hold", Clock: clocktest.New(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))}
}

func claimOf(run string) Claim {
	return Claim{Holder: Holder{Run: run, User: "ops", Machine: "bastion"}, Job: "rotation"}
}

func expect(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %q", err, words)
	}
}

func nothing() error { return nil }

func TestASecondRunIsToldWhoHoldsTheClusterAndHowToLiftIt(t *testing.T) {
	store, second := newStore(t), claimOf("b")
	expect(t, store.Use("a", 0, nothing), "no longer holds")
	expect(t, store.Take(claimOf("a")), "")
	expect(t, store.Take(second), "held by rotation, which ops began on bastion at 2030-01-02T03:04:05Z. "+
		"Wait for that run to end. If it has died, its hold ends at 2030-01-02T03:14:05Z, "+
		"or at once with -e keelson_lift_hold=a")
	expect(t, store.Release("b"), "")
	second.Lift = "another"
	expect(t, store.Take(second), "held by")
	second.Lift = "a"
	expect(t, store.Take(second), "")
	expect(t, store.Use("a", 0, func() error { return errors.New("the change was made") }), "held by")
	expect(t, store.Release("b"), "")
	expect(t, store.Use("a", 0, nothing), "no longer holds")
}

func TestASecondRunDoesNotWaitForALiveRunsChange(t *testing.T) {
	store := newStore(t)
	expect(t, store.Take(claimOf("a")), "")
	expect(t, store.Use("a", time.Hour, func() error {
		_ = store.Clock.Sleep(t.Context(), time.Hour)
		return store.Take(claimOf("b"))
	}), "held by")
}

func TestALeaseRunsOutUnlessItIsUsed(t *testing.T) {
	store := newStore(t)
	expect(t, store.Take(claimOf("a")), "")
	for range 3 {
		_ = store.Clock.Sleep(t.Context(), Lease-time.Second)
		expect(t, store.Look(claimOf("b")), "held by")
		expect(t, store.Use("a", 0, nothing), "")
	}
	_ = store.Clock.Sleep(t.Context(), Lease+time.Second)
	expect(t, store.Take(claimOf("b")), "")
	// Another host may still have a live record of the first run, which then goes on here too.
	expect(t, store.Withdraw("b"), "")
	expect(t, store.Use("a", 0, nothing), "")
}

func TestALongStepKeepsTheLease(t *testing.T) {
	store := newStore(t)
	clock := &lateClock{}
	store.Clock, store.Heartbeat = clock, time.Millisecond
	expect(t, store.Take(claimOf("a")), "")
	expect(t, store.Use("a", 0, func() (err error) {
		clock.late.Store(int64(time.Hour))
		for start := time.Now(); err == nil && time.Since(start) < 10*time.Second; time.Sleep(time.Millisecond) {
			err = store.Look(claimOf("b"))
		}
		return err
	}), "held by")
}

type lateClock struct {
	clock.System
	late atomic.Int64
}

func (c *lateClock) Now() time.Time { return time.Now().Add(time.Duration(c.late.Load())) }

func TestTheHoldAndTheMarksOutliveARebootAndDoWithoutTheDisk(t *testing.T) {
	store, marks := newStore(t), Marks{"restore": {Serial: 1, Unfinished: true}}
	store.Lasting = t.TempDir() + "/lasting"
	expect(t, errors.Join(store.Take(claimOf("a")), store.WriteMarks(marks), os.RemoveAll(store.Dir)), "")
	expect(t, store.Look(claimOf("b")), "held by")
	if found, err := store.Marks(); !maps.Equal(found, marks) {
		t.Errorf("got %v: %v", found, err)
	}
	expect(t, errors.Join(store.Use("a", 0, nothing), store.Release("a"), os.RemoveAll(store.Dir)), "")
	expect(t, store.Look(claimOf("b")), "")

	store.Lasting = "/proc/unwritable"
	expect(t, errors.Join(store.Take(claimOf("a")), store.WriteMarks(marks)), "")
	expect(t, store.Look(claimOf("b")), "held by")
	expect(t, store.Release("a"), "")
}

func TestARunThatBeganAfterTheListOfProcessesIsNotTakenForEnded(t *testing.T) {
	list := Processes{Space: "here", Starts: map[int]string{1: "5", 7: "900"}}
	if !list.HasEnded(Process{"here", 6, "800"}) || list.HasEnded(Process{"here", 8, "1000"}) {
		t.Error("only the first has ended")
	}
}

func TestTheHoldOfAProcessThatEndedOnThisControllerEndsWithIt(t *testing.T) {
	store, first, second := newStore(t), claimOf("a"), claimOf("b")
	second.Processes = LocalProcesses()
	first.Holder.Process = second.Processes.Find(os.Getpid())
	expect(t, store.Take(first), "")
	expect(t, store.Look(second), "held by")
	if second.Processes.Space == "" {
		t.Skip("this machine hides other users' processes")
	}
	second.Processes.Starts[os.Getpid()] += "0"
	expect(t, store.Look(second), "")
	second.Processes.Space = "another controller"
	expect(t, store.Look(second), "held by")
}

func TestADamagedRecordIsNotTakenForNone(t *testing.T) {
	store := In(t.TempDir())
	expect(t, os.WriteFile(store.Dir+"/hold.json", []byte("{"), 0o600), "")
	expect(t, store.Take(claimOf("a")), "is damaged")
}
