package etcdcerts

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/table"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
)

// overview is a message for everyone: what a summary needs of the latest plan.
type overview struct {
	Statistic statistic
	Changes   map[string]string // by host
	Next      []string          // what the user should do after those changes
}

// statistic is etcd_certs, for AWX.
type statistic struct {
	Issued   int      `json:"issued"`
	NewCA    bool     `json:"created_ca"`
	Changed  []string `json:"changed_hosts"`
	Departed []string `json:"departed_files"`
	Expiry   string   `json:"soonest_expiry"`
}

func (s statistic) expiryLine() string {
	day, _, _ := strings.Cut(s.Expiry, "T")
	return "The soonest certificate ends on " + day + "."
}

func overviewOf(run *operation.Run, planned *etcdcerts.Plan, members []string) overview {
	departed := slices.Concat(slices.Collect(maps.Values(planned.Departed))...)
	slices.Sort(departed)
	o := overview{Changes: map[string]string{}, Statistic: statistic{
		Issued: len(planned.Orders), NewCA: planned.NewCA != nil, Expiry: planned.Expiry.UTC().Format(time.RFC3339),
		Changed:  append([]string{}, slices.Sorted(maps.Keys(planned.Changes))...),
		Departed: append([]string{}, slices.Compact(departed)...),
	}}
	for host, changes := range planned.Changes {
		o.Changes[host] = describeChanges(run, changes)
	}
	o.Next = nextSteps(planned, members)
	return o
}

func nextSteps(planned *etcdcerts.Plan, members []string) (lines []string) {
	changed := slices.Sorted(maps.Keys(planned.Changes))
	hostsWith := func(matches func(etcdcerts.Change) bool) []string {
		return slices.DeleteFunc(slices.Clone(changed), func(host string) bool {
			return !slices.ContainsFunc(planned.Changes[host], matches)
		})
	}
	pruned := hostsWith(func(c etcdcerts.Change) bool { return c.Reason == etcdcerts.Departed })
	if len(pruned) > 0 {
		lines = append(lines, "Pruning revokes nothing: a departed host's copy works until you rotate the CA.")
	}
	blank := hostsWith(func(c etcdcerts.Change) bool {
		return c.Reason == etcdcerts.Missing && c.File == etcdcerts.CAFile()
	})
	clients := operation.Without(blank, members)
	if blankMembers := operation.Without(blank, clients); len(blankMembers) > 0 {
		lines = append(lines, "Next: run keelson.kube.etcd_members, unless etcd runs on "+strings.Join(blankMembers, ", "))
	}
	if len(clients) > 0 {
		lines = append(lines, "Next: run keelson.kube.kubeadm_join, unless kubelet runs on "+strings.Join(clients, ", "))
	}
	replaced := hostsWith(func(c etcdcerts.Change) bool {
		return c.Action != etcdcerts.Remove && c.Reason != etcdcerts.Missing && c.Reason != etcdcerts.SharedName
	})
	if len(replaced) > 0 {
		lines = append(lines,
			"Next: restart any client that reads its files only when it starts. etcd reads its own pair by itself.")
	}
	return lines
}

// describeChanges counts the files that change in the same way for the same reason.
func describeChanges(run *operation.Run, changes []etcdcerts.Change) string {
	verbs := map[etcdcerts.Action]string{
		etcdcerts.Write: run.Did("write", "wrote"), etcdcerts.Link: run.Did("link", "linked"),
		etcdcerts.Remove: run.Did("remove", "removed"), etcdcerts.Repair: run.Did("correct", "corrected"),
	}
	counts := map[[2]string]int{}
	for _, c := range changes {
		counts[[2]string{verbs[c.Action], c.Why()}]++
	}
	var clauses []string
	for kind, count := range counts {
		clauses = append(clauses, fmt.Sprintf("%s %s (%s)", kind[0], counted(count, "file"), kind[1]))
	}
	slices.Sort(clauses)
	return strings.Join(clauses, "; ")
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

var sumUp = operation.Define(operation.Spec{Name: "etcd_certs.sum_up", Place: operation.OnController}, runSumUp)

type sumUpRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Job       job                 `from:"mail"`
	Overview  *overview           `from:"mail"` // there is none when the certificates are not ours
}

func runSumUp(run *operation.Run, r *sumUpRequest) (operation.Summary, error) {
	if r.Overview == nil {
		run.SetStatistic("etcd_certs", statistic{Changed: []string{}, Departed: []string{}})
		return operation.SumUp([]string{"Nothing to change: " + r.Job.NotOurs + "."}, nil), nil
	}
	totals, unfinished := r.Overview.Statistic, operation.Without(r.Job.Batch, r.Inventory.Batch)
	run.SetStatistic("etcd_certs", totals)
	outside := operation.Without(r.Job.Members, r.Job.Batch)
	lines := table.ByHost(slices.Concat(r.Inventory.Batch, outside), r.Overview.Changes)
	switch {
	case len(lines) == 0 && len(unfinished) > 0:
		lines = []string{"Nothing to change on the other hosts."}
	case len(lines) == 0:
		lines = []string{"Nothing to change. " + totals.expiryLine()}
	case run.Check:
		lines = append(lines, operation.OnlyPredicted)
	case totals.NewCA:
		lines = append(lines, "The CA is new. "+totals.expiryLine(), "Next: start etcd, or restart it and its clients.")
	default:
		lines = slices.Concat(lines, []string{totals.expiryLine()}, r.Overview.Next)
	}
	return operation.SumUp(lines, unfinished), nil
}

// rotationRecord is a message: what a rotation has done on a host, apart from its files.
type rotationRecord struct {
	Snapshot                       string
	MemberRestarts, ClientRestarts int
}

// record is part of the request of an operation that adds to a host's rotationRecord.
type record struct {
	Job     job             `from:"mail"`
	Earlier *rotationRecord `from:"mail"`
}

// note leaves the change for countChanges. A host outside the play has no task there, so its change counts at once.
func (r record) note(run *operation.Run, add func(*rotationRecord)) operation.Reply {
	var all rotationRecord
	if r.Earlier != nil {
		all = *r.Earlier
	}
	add(&all)
	run.Send(run.Host, all)
	return operation.Reply{Changed: slices.Contains(r.Job.Outside, run.Host)}
}

func (d rotationRecord) String() string {
	var clauses []string
	if d.MemberRestarts > 0 {
		clauses = append(clauses, counted(d.MemberRestarts, "restart")+" of etcd")
	}
	if d.ClientRestarts > 0 {
		clauses = append(clauses, counted(d.ClientRestarts, "restart")+" of its clients")
	}
	if d.Snapshot != "" {
		clauses = append(clauses, "a snapshot in "+d.Snapshot)
	}
	return strings.Join(clauses, "; ")
}

// countChanges is a task of every host, since Ansible counts all that a loop changes against the first.
var countChanges = operation.Define(
	operation.Spec{Name: "etcd_certs.count_changes", Place: operation.OnController}, runCountChanges)

type countChangesRequest struct {
	Assignment assignment      `from:"mail"`
	Done       *rotationRecord `from:"mail"`
}

func runCountChanges(_ *operation.Run, r *countChangesRequest) (operation.Reply, error) {
	return operation.Reply{Changed: r.Done != nil}, nil
}

var sumUpRotation = operation.Define(
	operation.Spec{Name: "etcd_certs.sum_up_rotation", Place: operation.OnController}, runSumUpRotation)

type sumUpRotationRequest struct {
	Start    rotationStart             `from:"mail"`
	Overview overview                  `from:"mail"`
	Done     map[string]rotationRecord `from:"all mail"`
}

// rotationStatistic is etcd_rotate_ca, for AWX.
type rotationStatistic struct {
	Stages  []string `json:"stages"`
	Resumed bool     `json:"resumed"`
	Expiry  string   `json:"soonest_expiry"`
}

func runSumUpRotation(run *operation.Run, r *sumUpRotationRequest) (operation.Summary, error) {
	run.SetStatistic("etcd_rotate_ca", rotationStatistic{r.Start.Stages, r.Start.Resumed, r.Overview.Statistic.Expiry})
	if run.Check {
		return operation.SumUp(append(r.Start.Plan, operation.OnlyPredicted), nil), nil
	}
	texts := map[string]string{}
	for host, done := range r.Done {
		texts[host] = done.String()
	}
	return operation.SumUp(slices.Concat(
		[]string{"Every host now trusts only the new CA. " + r.Overview.Statistic.expiryLine()},
		table.ByHost(slices.Sorted(maps.Keys(texts)), texts),
		[]string{"Next: give the new ca.pem and a new pair to whatever else talks to etcd, such as a backup job."},
	), nil), nil
}
