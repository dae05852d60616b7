package runner_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/fake/clocktest"
	"keelson/internal/fake/operationtest"
)

// world has a job that paints each host that is not painted yet: the members in turn, and then the workers together.
type world struct {
	*operationtest.Play
	painted  []string
	broken   string // a host whose painting fails
	subjects []string
	failure  error // of the job, after its plan
	inspect  runner.Action[runner.Nothing, entry]
	paint    runner.Action[runner.Nothing, runner.Nothing]
}

type entry struct {
	survey.Host
	IsPainted bool
}

type plan struct{ members, workers []string }

func (p plan) HasWork() bool { return len(p.members)+len(p.workers) > 0 }

func newWorld(t *testing.T) *world {
	w := &world{Play: operationtest.NewPlay(t, operation.Inventory{
		Etcd: []string{"e1", "e2", "e3"}, Cluster: []string{"w1", "w2"},
	})}
	w.inspect = runner.NewAction(operation.Spec{Name: "inspect", HandlesLoss: true}, runner.Looks,
		func(work *runner.Work, _ *runner.Nothing, _ runner.Nothing) (entry, error) {
			return entry{survey.Host{Loss: work.Loss}, slices.Contains(w.painted, work.Host)}, nil
		})
	w.paint = runner.NewAction(operation.Spec{Name: "paint"}, runner.Changes,
		func(work *runner.Work, _ *runner.Nothing, _ runner.Nothing) (none runner.Nothing, err error) {
			if work.Host == w.broken {
				return none, errors.New("no paint")
			}
			w.painted = append(w.painted, work.Host)
			work.Did(work.Label)
			return none, nil
		})
	return w
}

// another returns a second run on the same hosts.
func (w *world) another(run string) *world {
	other := *w
	other.Play = operationtest.NewPlay(w.T, w.Inventory)
	other.Controller.Run, other.Lost = run, w.Lost
	for _, host := range w.Inventory.Etcd {
		other.Variables[host] = operationtest.Object{"keelson_hold_dir": w.HoldDir(host)}
	}
	return &other
}

func (w *world) run() operationtest.Ended { return w.runAs(runner.Spec{Name: "paint"}) }

func (w *world) runAs(spec runner.Spec) operationtest.Ended {
	job := runner.Define(spec, func(job *runner.Job, _ *struct{ runner.Request }) error {
		var totals []string
		job.Publish(&totals)
		defer func() { totals = job.ChangedHosts() }()
		if job.Warnf("wet paint"); w.subjects != nil {
			job.About(w.subjects...)
		}
		planned, err := runner.Plan(job, func() (plan, error) {
			hosts := job.Inventory
			found, err := runner.Survey(job, w.inspect, slices.Concat(hosts.Etcd, hosts.Cluster), nil)
			isDone := func(host string) bool { return found[host].IsPainted || found[host].Loss != "" }
			return plan{
				slices.DeleteFunc(slices.Clone(hosts.Etcd), isDone), slices.DeleteFunc(slices.Clone(hosts.Cluster), isDone),
			}, err
		})
		if err != nil || !planned.HasWork() {
			return errors.Join(err, w.failure)
		}
		job.Begin(runner.Setting("colour", "dark red"), runner.Switch("gloss", true), runner.Switch("twice", false))
		if err := job.Do(w.paint.OnEach(planned.members, "paint", runner.Nothing{})...); err != nil {
			return err
		}
		workers := w.paint.OnEach(planned.workers, "paint", runner.Nothing{})
		for _, step := range workers {
			step.Limit = time.Hour
		}
		return job.Together("Paint", workers...)
	})
	return w.RunJob(job, w.inspect.Operation, w.paint.Operation)
}

// isHeldIn reports whether a run from another controller would be refused after so long.
func (w *world) isHeldIn(later time.Duration) bool {
	return slices.ContainsFunc(w.Inventory.Etcd, func(host string) bool {
		store := hold.Store{Dir: w.HoldDir(host), Clock: clocktest.New(time.Now().Add(later))}
		return store.Look(hold.Claim{}) != nil
	})
}

const finish = `ansible-playbook keelson.kube.paint -e '{"colour":"dark red"}' -e gloss=true`

var everyHost = []string{"e1", "e2", "e3", "w1", "w2"}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func has(t *testing.T, text, words string) {
	t.Helper()
	if !strings.Contains(text, words) {
		t.Fatalf("%q is not in %q", words, text)
	}
}

func TestACheckPredictsARunAndASecondRunTakesNoHold(t *testing.T) {
	w := newWorld(t)
	w.Check = true
	predicted := w.run()
	same(t, "A run would do this:\n  e1, e2, e3, w1, w2: paint\n"+operation.OnlyPredicted, predicted.Summary)
	_, err := os.Stat(w.HoldDir("e1"))
	same(t, []any{everyHost, 0, true}, []any{predicted.Changed, len(w.painted), err != nil})

	w.Check = false
	done := w.run()
	same(t, []any{"This was done:\n  e1, e2, e3, w1, w2: paint", everyHost}, []any{done.Summary, w.painted})
	same(t, []any{everyHost, everyHost}, []any{done.Changed, operationtest.Statistic[[]string](t, done)})
	same(t, []any{false, []string{"wet paint"}}, []any{w.isHeldIn(0), done.Warnings})

	clear(w.Sessions)
	same(t, "Nothing to change.", w.run().Summary)
	same(t, map[string]int{"e1": 1, "e2": 1, "e3": 1, "w1": 1, "w2": 1}, w.Sessions)
}

func TestAfterAKillAtAnyStepNoJobCrossesTheWorkAndTheNextRunFinishesIt(t *testing.T) {
	for most, wasKilled := 0, true; wasKilled; most++ {
		w, steps := newWorld(t), 0
		w.BeforeStep = func(string) bool {
			steps++
			return steps <= most
		}
		wasKilled = w.run().WasKilled

		next := w.another("next")
		next.Variables["all"]["keelson_lift_hold"], next.Check = w.Controller.Run, true
		crossing := next.runAs(runner.Spec{Name: "other", WaitsFor: []string{"paint"}})
		if len(w.painted) > 0 && len(w.painted) < len(everyHost) {
			has(t, crossing.Failure, "Nothing was changed, since keelson.kube.paint is unfinished.")
			has(t, crossing.Failure, "To finish it, run: "+finish)
		}
		next.Check = false
		same(t, []any{"", everyHost}, []any{next.run().Failure, w.painted})
		after := next.runAs(runner.Spec{Name: "other", WaitsFor: []string{"paint"}})
		same(t, []any{"", []string{"wet paint"}}, []any{after.Failure, after.Warnings})
	}
}

func TestAFailureStopsTheLaterStepsAndTheRunSaysWhatItDid(t *testing.T) {
	w := newWorld(t)
	w.broken = "e3"
	ended := w.run()
	same(t, "This was done:\n  e1, e2: paint\nUnless the failure says otherwise, mend its cause and run: "+finish+
		"\ne3: no paint", ended.Failure)
	same(t, []any{w.painted, w.painted}, []any{ended.Changed, operationtest.Statistic[[]string](t, ended)})
	same(t, []any{[]string{"e1", "e2"}, false}, []any{w.painted, w.isHeldIn(0)})

	w = newWorld(t)
	w.broken = "e1"
	same(t, []any{false, 0}, []any{slices.Contains(w.run().Steps, "paint on e2"), len(w.painted)})
}

func TestHostsThatWorkTogetherAllHaveTheirTurnAlsoOutsideThePlay(t *testing.T) {
	w := newWorld(t)
	w.broken, w.Inventory.Batch = "w1", []string{"e2"}
	ended := w.run()
	has(t, ended.Failure, "e1, e2, e3, w2: paint\n")
	has(t, ended.Failure, "w1: no paint")
	same(t, []string{"e2"}, ended.Changed)
}

func TestThePlanThatRunsIsMadeUnderTheHold(t *testing.T) {
	w := newWorld(t)
	w.Before("take the hold", func() bool { return w.another("quicker").run().Failure == "" })
	same(t, []any{"Nothing to change.", everyHost}, []any{w.run().Summary, w.painted})
}

func TestASecondRunStopsAtTheFirstRecordAndLeavesNoneOfItsOwn(t *testing.T) {
	w := newWorld(t)
	second := w.another("second")
	second.Inventory.Etcd = []string{"a", "e2", "e3"}
	w.Before("paint on e1", func() bool {
		for _, second.Check = range []bool{true, false} {
			has(t, second.runAs(runner.Spec{Name: "other"}).Failure, "e2 says that the cluster is held by keelson.kube.paint")
		}
		has(t, second.runAs(runner.Spec{Name: "other", WaitsFor: []string{"paint"}}).Failure, "is held by")
		left, _ := filepath.Glob(second.HoldDir("a") + "/*")
		return left == nil
	})
	same(t, []any{"", everyHost}, []any{w.run().Failure, w.painted})
}

func TestTheHoldNeedsMostKeepersAndALostHostIsWaitedForOnce(t *testing.T) {
	w := newWorld(t)
	w.Lost["e1"] = true
	same(t, []any{"", 1}, []any{w.run().Failure, w.Timeouts})

	w = newWorld(t)
	w.Lost["e1"], w.Lost["e2"] = true, true
	has(t, w.run().Failure, "needs most of the members")
	same(t, []any{0, false}, []any{len(w.painted), w.isHeldIn(0)})
}

func TestEveryStepChecksTheHold(t *testing.T) {
	for before, painted := range map[string]int{"paint on e2": 1, "paint on e3": 3} {
		w := newWorld(t)
		w.Before(before, func() bool { return os.Remove(w.HoldDir("e2")+"/hold.json") == nil })
		has(t, w.run().Failure, "e2: this run no longer holds the cluster")
		same(t, everyHost[:painted], w.painted)
	}
}

func TestWorkersAreLeftAloneOnceNoKeeperAnswers(t *testing.T) {
	w := newWorld(t)
	w.painted = slices.Clone(w.Inventory.Etcd)
	w.Before("renew the hold", func() bool {
		w.Lost["e1"], w.Lost["e2"], w.Lost["e3"] = true, true, true
		return true
	})
	ended := w.run()
	has(t, ended.Failure, "no host that has this run's hold answers")
	has(t, fmt.Sprint(ended.Warnings), "e1 keeps this run's hold")
	same(t, w.Inventory.Etcd, w.painted)
}

func TestTheHoldOutlastsLongWorkOnWorkers(t *testing.T) {
	w := newWorld(t)
	w.Before("paint on w2", func() bool { return w.isHeldIn(2*time.Hour) && !w.isHeldIn(3*time.Hour) })
	same(t, false, w.run().WasKilled)
}

func TestAMarkOnAHostThatWasAwayDoesNotComeBack(t *testing.T) {
	w := newWorld(t)
	w.broken = "e2"
	w.run()
	w.broken, w.Lost["e1"] = "", true
	same(t, "", w.run().Failure)
	w.Lost["e1"] = false
	same(t, "", w.runAs(runner.Spec{Name: "other", WaitsFor: []string{"paint"}}).Failure)
}

func TestAnUnfinishedJobIsNamedByAllAndCanBeGivenUp(t *testing.T) {
	w := newWorld(t)
	w.broken = "w2"
	w.run()
	w.painted = everyHost
	has(t, fmt.Sprint(w.runAs(runner.Spec{Name: "other"}).Warnings), "add -e keelson_forget_job=paint")
	waiting := runner.Spec{Name: "other", WaitsFor: []string{"paint"}}
	w.Variables["all"]["keelson_forget_job"] = "pain"
	has(t, fmt.Sprint(w.runAs(waiting).Warnings), "pain, but no job of that name is unfinished")
	w.Variables["all"]["keelson_forget_job"] = "paint"
	w.failure = errors.New("a finding")
	has(t, w.runAs(waiting).Failure, "paint is given up")
	w.failure = nil
	delete(w.Variables["all"], "keelson_forget_job")
	same(t, "", w.runAs(waiting).Failure)
}

func TestARunAboutOtherHostsLeavesTheMarkOfAnUnfinishedOne(t *testing.T) {
	w := newWorld(t)
	w.broken, w.subjects = "w2", []string{"a", "b"}
	w.run()
	w.broken, w.subjects = "", []string{"b", "c"}
	same(t, 2, len(w.run().Warnings))
	w.subjects = []string{"a"}
	same(t, []string{"wet paint"}, w.run().Warnings)
	same(t, []string{"wet paint"}, w.runAs(runner.Spec{Name: "other"}).Warnings)
}

func TestMarksThatCannotBeReadAreNamed(t *testing.T) {
	w := newWorld(t)
	same(t, nil, errors.Join(os.Mkdir(w.HoldDir("e1"), 0o700), os.WriteFile(w.HoldDir("e1")+"/jobs.json", nil, 0o600)))
	has(t, fmt.Sprint(w.run().Warnings), "e1 cannot say whether a job is unfinished")
}

func TestAStepThatAnsibleDidNotTakeIsAFailure(t *testing.T) {
	w := newWorld(t)
	w.Before("paint on e3", func() bool {
		w.Inventory.Batch = operation.Without(w.Inventory.Batch, []string{"w1"}) // as when a "when" leaves it out
		return true
	})
	has(t, w.run().Failure, "w1: Ansible did not get to paint on w1")
}

func TestWhatIsFoundOnceIsTheSameInEveryRound(t *testing.T) {
	w, calls := newWorld(t), 0
	job := runner.Define(runner.Spec{Name: "once"}, func(job *runner.Job, _ *struct{ runner.Request }) error {
		number, _ := runner.Once(job, func() (int, error) {
			calls++
			return calls, nil
		})
		job.Say(fmt.Sprint(number))
		job.FailHost("w2", "only this one")
		return job.Do(w.paint.On("w1", "paint on w1", runner.Nothing{}))
	})
	ended := w.RunJob(job, w.paint.Operation)
	same(t, []any{"This was done:\n  w1: paint\n1", "", 1}, []any{ended.Summary, ended.Failure, calls})
	same(t, map[string]string{"w2": "only this one"}, ended.HostFailures)
}

func TestALookAtAFewOfManyHostsNeedsNoTaskOfAll(t *testing.T) {
	w := newWorld(t)
	for n := range 30 {
		w.Inventory.Batch = append(w.Inventory.Batch, fmt.Sprint("other", n))
	}
	job := runner.Define(runner.Spec{Name: "paint"}, func(job *runner.Job, _ *struct{ runner.Request }) error {
		return errors.Join(
			job.Together("Look at a few", w.inspect.OnEach(job.Inventory.Etcd, "look", runner.Nothing{})...),
			job.Together("Look at all", w.inspect.OnEach(job.Inventory.Batch, "look", runner.Nothing{})...),
			job.Together("Paint a few", w.paint.OnEach(job.Inventory.Etcd, "paint", runner.Nothing{})...))
	})
	ended := w.RunJob(job, w.inspect.Operation, w.paint.Operation)
	for title, isTask := range map[string]bool{"Look at a few": false, "Look at all": true, "Paint a few": true} {
		if strings.Contains(ended.Shown, title) != isTask || ended.Failure != "" {
			t.Errorf("%s: got %s", title, ended.Shown)
		}
	}
}
