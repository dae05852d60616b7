package etcdcerts

import (
	"errors"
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
	Unserved  string            // why a client's host, which has no task that could fail, did not get its pair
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

func overviewOf(run *operation.Run, planned *etcdcerts.Plan, j job) overview {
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
	o.Next = nextSteps(planned, j)
	isOthers := func(host string) bool { return j.isMember(host) || slices.Contains(j.Nodes, host) }
	if err := planned.Failure(slices.DeleteFunc(slices.Clone(j.Outside), isOthers)...); err != nil {
		o.Unserved = err.Error()
	}
	return o
}

func nextSteps(planned *etcdcerts.Plan, j job) (lines []string) {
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
	clients := operation.Without(blank, j.Members)
	if blankMembers := operation.Without(blank, clients); len(blankMembers) > 0 {
		lines = append(lines, "Next: run keelson.kube.etcd_members, unless etcd runs on "+strings.Join(blankMembers, ", "))
	}
	if clients = operation.Without(clients, operation.Without(clients, j.Nodes)); len(clients) > 0 {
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
		totals := statistic{Changed: []string{}, Departed: []string{}}
		run.SetStatistic("etcd_certs", totals)
		return operation.SumUp(totals, []string{"Nothing to change: " + r.Job.NotOurs + "."}, nil), nil
	}
	totals, unfinished := r.Overview.Statistic, operation.Without(r.Job.Batch, r.Inventory.Batch)
	run.SetStatistic("etcd_certs", totals)
	isLater := func(host string) bool { return !r.Job.isMember(host) && slices.Contains(r.Inventory.Cluster, host) }
	outside := slices.DeleteFunc(slices.Clone(r.Job.Outside), isLater)
	lines := table.ByHost(slices.Concat(r.Inventory.Batch, outside), r.Overview.Changes)
	if r.Overview.Unserved != "" {
		return operation.Summary{}, errors.New(strings.Join(slices.Insert(lines, 0, r.Overview.Unserved), "\n"))
	}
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
	return operation.SumUp(totals, lines, unfinished), nil
}
