package etcdcerts

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"keelson/internal/base/pki"
)

var (
	cases     = flag.Int("cases", 400, "how many random clusters TestNoRunDoesHarm tries")
	firstSeed = flag.Int("seed", 0, "the seed of the first of them")
)

// TestNoRunDoesHarm gives random clusters random faults and killed runs, and checks the promises after every run.
func TestNoRunDoesHarm(t *testing.T) {
	starts, stranger := startingWorlds(t), converge(t, newWorld([]string{"x1"}, []string{"x2"}, []string{"exporter"}))
	failures := 0
	for seed := *firstSeed; seed < *firstSeed+*cases && failures < 3; seed++ {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		history := starts[random.IntN(len(starts))]
		age := random.IntN(len(history))
		s := &story{world: history[age].clone(), random: random, past: history[:age+1], stranger: stranger}
		s.caKeys[stranger.hosts["x1"].files[keyFile(caPair)].KeyID] = true
		s.tell("%d members, %d hosts, start %d", len(s.request.Members), len(s.hosts), age)
		if err := s.unfold(); err != nil {
			t.Errorf("-seed %d: %v\n%s", seed, err, strings.Join(s.events, "\n"))
			failures++
		}
	}
}

func converge(t *testing.T, w *world, goals ...Stage) *world {
	plan, err := w.plan(append(goals, Steady)[0])
	if err == nil {
		err = w.apply(plan, rand.New(rand.NewPCG(0, 0)), math.MaxInt)
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

// startingWorlds returns, for each shape of cluster, its history: blank, converged, and after each stage of a rotation.
func startingWorlds(t *testing.T) (histories [][]*world) {
	for _, shape := range [][3]string{
		{"e1", "e1", "w1"}, {"e1 e2", "c1", ""}, {"e1 e2 e3", "e1 c1", "w1"}, {"e1 e2 e3", "c1 c2", ""},
		{"e1 e2 e3 e4", "e4", "w1"}, {"e1 e2 e3 e4 e5", "c1", ""},
	} {
		history := []*world{newWorld(strings.Fields(shape[0]), strings.Fields(shape[1]), strings.Fields(shape[2]))}
		for goal := Steady; goal <= Finish; goal++ {
			history = append(history, converge(t, history[len(history)-1].clone(), goal))
		}
		histories = append(histories, history)
	}
	return histories
}

type story struct {
	*world
	random   *rand.Rand
	past     []*world
	stranger *world
	events   []string
}

func (s *story) tell(format string, a ...any) { s.events = append(s.events, fmt.Sprintf(format, a...)) }

func (s *story) unfold() error {
	for range 1 + s.random.IntN(2) {
		for range 1 + s.random.IntN(3) {
			s.befall(s.names()[s.random.IntN(len(s.hosts))])
		}
		if err := s.runAnything(); err != nil {
			return err
		}
	}
	s.liftFaults()
	return s.expectConvergence()
}

// befall brings one fault on a host.
func (s *story) befall(name string) {
	host, stranger := s.hosts[name], s.stranger.hosts["x1"]
	faults := []struct {
		name     string
		destroys bool
		do       func()
	}{
		{"is silent", false, func() { host.silent = true }},
		{"is read-only", false, func() { host.readOnly = true }},
		{"is 200 days behind", false, func() { host.clockError = -200 * days }},
		{"is 200 days ahead", false, func() { host.clockError = 200 * days }},
		{"sees 70 days pass", false, func() { s.now = s.now.Add(70 * days) }},
		{"has an exporter's pair", false, func() {
			host.copyFrom(stranger, "node-exporter.pem", "node-exporter.pem")
			host.copyFrom(stranger, "node-exporter-key.pem", "node-exporter-key.pem")
		}},
		{"has a stranger's ca.crt", false, func() { host.copyFrom(stranger, "ca.pem", "ca.crt") }},
		{"has a stray ca-next.pem", true, func() { host.copyFrom(stranger, "ca.pem", "ca-next.pem") }},
		{"has a stray ca-next pair", true, func() {
			host.copyFrom(stranger, "ca.pem", "ca-next.pem")
			host.copyFrom(stranger, "ca-key.pem", "ca-next-key.pem")
		}},
		{"has a damaged file", true, func() {
			if files := slices.Sorted(maps.Keys(host.inspect(s.now).Files)); len(files) > 0 && !host.foreign {
				file := files[s.random.IntN(len(files))]
				host.write(file, []byte("junk"))
				s.tell("  which is %s", file)
			}
		}},
		{"is wiped", true, host.wipe},
		{"is restored from a backup", true, func() {
			old := s.past[s.random.IntN(len(s.past))].hosts[name].clone()
			host.texts, host.files, host.foreign, host.fromThePast = old.texts, old.files, false, true
		}},
		{"serves another cluster", true, func() {
			host.texts, host.files, host.foreign = maps.Clone(stranger.texts), maps.Clone(stranger.files), true
		}},
	}
	if fault := faults[s.random.IntN(len(faults))]; !fault.destroys || s.canLose(name) {
		s.tell("%s %s", name, fault.name)
		fault.do()
	}
}

// canLose keeps the cluster one that can be told from another, and mended: most members
// are its own, and one of them has every key and CA that this host has.
func (s *story) canLose(name string) bool {
	if !s.isMember(name) {
		return true
	}
	strangers, hasTwin := 1, false
	for _, member := range s.request.Members {
		other := s.hosts[member.Name]
		switch {
		case member.Name == name:
		case other.foreign || other.fromThePast:
			strangers++
		default:
			hasTwin = hasTwin || !slices.ContainsFunc([]string{"ca.pem", "ca-key.pem", "ca-next.pem", "ca-next-key.pem"},
				func(file string) bool {
					return s.hosts[name].files[file].fingerprint() != other.files[file].fingerprint()
				})
		}
	}
	return hasTwin && 2*strangers <= len(s.request.Members)
}

// runAnything is an ordinary run or a rotation, which may be killed.
func (s *story) runAnything() error {
	s.request.Prune, s.request.Force = s.random.IntN(3) == 0, s.random.IntN(12) == 0
	defer func() { s.request.Prune, s.request.Force = false, false }()
	writes := math.MaxInt
	if s.random.IntN(2) == 0 {
		writes = s.random.IntN(30)
	}
	if s.random.IntN(4) > 0 {
		_, err := s.run(Steady, writes)
		return err
	}
	s.request.Force = false
	return s.rotate(Stage(1+s.random.IntN(4)), writes)
}

// rotate is the rotation playbook. It is killed in the stage last, after some writes.
func (s *story) rotate(last Stage, writes int) error {
	start, refusal := s.plan(Trust)
	if refusal != nil {
		s.tell("rotation refused: %v", refusal)
		return nil // a refusal is no harm
	}
	for goal := max(start.Stage, Trust); goal <= Finish; goal++ {
		if goal >= last {
			_, err := s.run(goal, writes)
			return err
		}
		if plan, err := s.run(goal, math.MaxInt); plan == nil || err != nil {
			return err
		}
	}
	return nil
}

// run returns no plan when the run was refused, and an error when it broke a promise.
func (s *story) run(goal Stage, writes int) (*Plan, error) {
	plan, refusal := s.plan(goal)
	if refusal == nil && goal != Steady {
		refusal = plan.Failure(plan.FailedHosts()...) // a rotation needs every host
	}
	if refusal != nil {
		s.tell("run to %s refused: %v", goal, refusal)
		return nil, nil // a refusal is no harm
	}
	s.tell("run from %s to %s (prune %v, force %v), killed after %d writes: issuer %q, failed %v",
		plan.Stage, goal, s.request.Prune, s.request.Force, min(writes, 999), plan.Issuer, plan.Failures)
	if len(plan.Changes) == 0 {
		return plan, nil
	}
	if checked, _ := s.plan(goal); checked == nil || !reflect.DeepEqual(checked.Changes, plan.Changes) {
		return nil, errors.New("--check would have predicted other changes")
	}
	before := s.clone()
	if plan.NewCA != nil && goal == Steady && before.holdsACertificate() {
		return nil, errors.New("a first CA was made where there are certificates")
	}
	if err := s.apply(plan, s.random, writes); err != nil {
		return nil, err
	}
	for _, name := range s.names() {
		if err := s.checkHost(before.hosts[name], s.hosts[name], plan.Changes[name], writes); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	after := s.connections()
	for link, worked := range before.connections() {
		// Between two hosts that are both out of date, nothing works that the cluster needs.
		isOutdated := before.hosts[link.member].fromThePast && before.hosts[link.host].fromThePast
		if worked && !after[link] && !isOutdated {
			return nil, fmt.Errorf("%+v worked, and no longer does", link)
		}
	}
	return plan, nil
}

func (w *world) holdsACertificate() bool {
	for _, host := range w.hosts {
		for _, file := range host.files {
			if file.cert() != nil {
				return true
			}
		}
	}
	return false
}

func (s *story) checkHost(before, after *fakeHost, predicted []Change, writes int) error {
	stillHeld := map[string]bool{}
	for _, file := range after.files {
		stillHeld[file.KeyID] = true
	}
	for name, file := range before.files {
		if s.caKeys[file.KeyID] && !stillHeld[file.KeyID] {
			return fmt.Errorf("the CA key in %s is lost", name)
		}
		if (before.foreign || strings.Contains(name, "exporter")) && after.files[name] != file {
			return fmt.Errorf("%s is not ours, and was changed", name)
		}
	}
	for _, ca := range after.files.trusted() {
		if !before.files.trusts(ca) && !s.asked[pki.KeyIDOf(ca)] {
			return errors.New("it trusts a CA that nobody asked for")
		}
	}
	for _, files := range []Files{before.files, after.files} {
		for name := range files {
			changed := before.files[name] != after.files[name]
			isPredicted := slices.ContainsFunc(predicted, func(c Change) bool { return c.File == name })
			if hasOurName(name) && changed != isPredicted && (changed || writes == math.MaxInt) {
				return fmt.Errorf("--check was wrong about %s", name)
			}
		}
	}
	return nil
}

// liftFaults does what the messages ask for: a directory of another cluster or time is moved aside, and so are strays.
func (s *story) liftFaults() {
	s.tell("the faults are lifted")
	for _, host := range s.hosts {
		host.silent, host.readOnly, host.clockError = false, false, 0
		if host.foreign {
			host.wipe()
		}
	}
	_, refusal := s.plan(Steady)
	for name, host := range s.hosts {
		if refusal != nil && strings.Contains(refusal.Error(), "aside on th") && host.fromThePast && s.isMember(name) {
			host.wipe()
		}
	}
	for _, host := range s.hosts {
		if host.fromThePast && !s.aMemberRemembers(host.files[certFile(caPair)]) {
			host.wipe()
		}
		if len(s.past) == 1 && host.files.trusted() == nil { // they keep a first CA from being made
			for _, stray := range []string{
				"ca.crt", "node-exporter.pem", "node-exporter-key.pem", "ca-next.pem", "ca-next-key.pem",
			} {
				delete(host.files, stray)
			}
		}
	}
}

// aMemberRemembers reports whether a member has a file's first CA, if only as ca-old. A wiped one does not.
func (s *story) aMemberRemembers(ca *File) bool {
	for _, member := range s.request.Members {
		for _, file := range s.hosts[member.Name].files {
			if ca.cert() == nil || slices.ContainsFunc(file.certs(), ca.cert().Equal) {
				return true
			}
		}
	}
	return false
}

func (s *story) expectConvergence() error {
	plan, err := s.run(Steady, math.MaxInt)
	if err == nil && plan != nil && plan.Stage != Steady && s.random.IntN(4) == 0 {
		err = s.rotate(Finish, math.MaxInt)
		if after, _ := s.plan(Steady); err == nil && (after == nil || after.Stage != Steady) {
			err = errors.New("the rotation did not finish")
		}
	}
	if err != nil {
		return err
	}
	if plan == nil || len(plan.Failures) > 0 {
		return errors.New("the run did not converge")
	}
	for link, works := range s.connections() {
		if !works {
			return fmt.Errorf("%+v does not work after the run", link)
		}
	}
	if again, err := s.plan(Steady); err != nil || len(again.Changes) > 0 {
		return fmt.Errorf("the next run is refused (%v), or changes something", err) //nolint:errorlint // it may be nil
	}
	return nil
}
