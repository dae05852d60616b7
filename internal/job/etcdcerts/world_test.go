package etcdcerts

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/pki"
)

// A world is a cluster in memory, for the property test. Its disks and clocks are fakes. The planner,
// the issuing, the rule in Evidence and the keeping of displaced files are the real ones.
type world struct {
	request Request
	hosts   map[string]*fakeHost
	now     time.Time       // the true time, which the controller has
	asked   map[string]bool // the key IDs of the CAs that the user asked for
	caKeys  map[string]bool // those of every CA, strangers' too
}

type fakeHost struct {
	texts map[string][]byte
	files Files // what each text means; a link has no text

	silent, readOnly bool
	foreign          bool // it serves another cluster
	fromThePast      bool // it was restored from a backup
	clockError       time.Duration
}

func newWorld(memberNames, controlPlane, workers []string) *world {
	w := &world{hosts: map[string]*fakeHost{}, now: time.Now(), asked: map[string]bool{}, caKeys: map[string]bool{}}
	w.request = Request{
		Nodes: slices.Concat(controlPlane, workers), ControlPlane: controlPlane,
		Key: quickKey, Days: 90, CADays: 10_000, RenewDays: 30, CreateCA: true,
	}
	for _, name := range memberNames {
		w.request.Members = append(w.request.Members, Member{Name: name})
	}
	for _, name := range slices.Concat(memberNames, w.request.Nodes) {
		w.hosts[name] = &fakeHost{texts: map[string][]byte{}, files: Files{}}
	}
	return w
}

func (w *world) clone() *world {
	twin := *w
	twin.hosts, twin.asked, twin.caKeys = map[string]*fakeHost{}, maps.Clone(w.asked), maps.Clone(w.caKeys)
	for name, host := range w.hosts {
		twin.hosts[name] = host.clone()
	}
	return &twin
}

func (h *fakeHost) clone() *fakeHost {
	twin := *h
	twin.texts, twin.files = maps.Clone(h.texts), maps.Clone(h.files)
	return &twin
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.hosts)) }

func (w *world) isMember(name string) bool {
	return slices.ContainsFunc(w.request.Members, func(m Member) bool { return m.Name == name })
}

func (h *fakeHost) write(name string, text []byte) {
	h.texts[name], h.files[name] = text, describe(text)
}

func (h *fakeHost) copyFrom(other *fakeHost, from, to string) {
	h.texts[to], h.files[to] = other.texts[from], other.files[from]
}

func (h *fakeHost) wipe() {
	h.texts, h.files, h.foreign, h.fromThePast = map[string][]byte{}, Files{}, false, false
}

func (h *fakeHost) inspect(now time.Time) Inspection {
	found := Inspection{Files: Files{}, Now: now.Add(h.clockError), Room: 1000}
	if h.readOnly {
		found.Unwritable = "read-only file system"
	}
	for name, file := range h.files {
		switch {
		case hasOurName(name):
			found.Files[name] = file
			continue
		case strings.HasPrefix(name, retiredPrefix):
			found.Retired = append(found.Retired, file.Certs...)
		}
		if h.files.trusted() == nil && (file.Certs != nil || file.KeyID != "") {
			found.Strangers = append(found.Strangers, name)
		}
	}
	slices.Sort(found.Strangers)
	return found
}

func (w *world) plan(goal Stage) (*Plan, error) {
	request := w.request
	request.Goal, request.Now, request.Hosts = goal, w.now, map[string]*Inspected{}
	for _, name := range w.names() {
		if w.hosts[name].silent {
			request.Absent = append(request.Absent, name)
		} else {
			request.Hosts[name] = &Inspected{Inspection: w.hosts[name].inspect(w.now), IsMember: w.isMember(name)}
		}
	}
	return NewPlan(&request)
}

// apply carries out a plan, on the issuer and then on the other hosts in any order. It is killed after some writes.
func (w *world) apply(plan *Plan, random *rand.Rand, writes int) error {
	if plan.Issuer == "" {
		return nil
	}
	keys := Keyring{}
	for host, files := range plan.Keys {
		for id, file := range files {
			keys[id] = w.hosts[host].texts[file]
		}
	}
	issued, err := plan.pack(keys, w.now.Add(w.hosts[plan.Issuer].clockError))
	if err != nil {
		return err
	}
	if plan.NewCA != nil {
		made := describe(issued.Bundles[plan.Issuer].Texts[certFile(plan.NewCA.Pair)]).cert()
		w.asked[pki.KeyIDOf(made)], w.caKeys[pki.KeyIDOf(made)] = true, true
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(issued.Bundles)), func(h string) bool { return h == plan.Issuer })
	random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	for _, name := range append([]string{plan.Issuer}, others...) {
		if writes <= 0 {
			break
		}
		if err := w.hosts[name].install(name, issued.Bundles[name], writes); err != nil {
			return fmt.Errorf("%s refused what was planned for it: %w", name, err)
		}
		writes -= len(issued.Bundles[name].Changes)
	}
	return nil
}

func (h *fakeHost) install(name string, bundle Bundle, writes int) error {
	if len(bundle.Changes) == 0 {
		return nil
	}
	if h.readOnly || h.silent {
		return errors.New("it cannot be written to")
	}
	found := h.inspect(time.Time{})
	after, err := Directory{}.filesAfter(found.Files, bundle)
	if err != nil {
		return err
	}
	if err := bundle.Evidence.permit(found, name, bundle.Changes, after); err != nil {
		return err
	}
	kept, _ := bundle.displaced(found.Files, after, func(name string) ([]byte, error) { return h.texts[name], nil })
	for name, text := range kept {
		h.write(name, text)
	}
	for i, change := range bundle.Changes {
		// A pair that gets a new key is two renames, and no order of them is safe. A kill
		// between the two is a stated limit, which TestAPairTornByAKillIsMended covers.
		isSecondHalf := i > 0 && isLeafFile(change.File) && bundle.Changes[i-1].File == keyFile(pairOf(change.File))
		if i >= writes && !isSecondHalf {
			break
		}
		h.texts[change.File], h.files[change.File] = bundle.Texts[change.File], after[change.File]
		if change.Action == Remove {
			delete(h.texts, change.File)
			delete(h.files, change.File)
		}
	}
	return nil
}

// follow returns the file that a name leads to.
func (h *fakeHost) follow(name string) *File {
	if h.files[name].isLink() {
		return h.files[h.files[name].Link]
	}
	return h.files[name]
}

// ownPairs are those that a host's own programs read.
func (w *world) ownPairs(name string) (pairs []string) {
	if w.isMember(name) {
		pairs = append(pairs, pairName("member", name), pairName("admin", name))
	}
	switch {
	case slices.Contains(w.request.ControlPlane, name):
		for _, other := range w.request.ControlPlane {
			pairs = append(pairs, pairName("node", other))
		}
	case slices.Contains(w.request.Nodes, name):
		pairs = append(pairs, pairName("node", name))
	}
	return pairs
}

// connection is a host's pair, presented to a member.
type connection struct{ host, pair, member string }

// connections says of each whether it works, by the true time.
func (w *world) connections() map[connection]bool {
	works := map[connection]bool{}
	for name, host := range w.hosts {
		for _, pair := range w.ownPairs(name) {
			cert, key := host.follow(certFile(pair)).cert(), host.follow(keyFile(pair))
			isWhole := cert != nil && key.keyID() == pki.KeyIDOf(cert) &&
				cert.NotBefore.Before(w.now) && cert.NotAfter.After(w.now)
			for _, member := range w.request.Members {
				trusted := false
				for _, ca := range w.hosts[member.Name].files.trusted() {
					trusted = trusted || isWhole && pki.SignedBy(cert, ca)
				}
				works[connection{name, pair, member.Name}] = trusted
			}
		}
	}
	return works
}
