package kubeadmjoin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/table"
	"keelson/internal/engine/operation"
	"keelson/internal/job/join"
)

// joined is a message: the host has joined, or under --check that it would.
type joined struct {
	Was          join.State
	Reason       string // for that state
	ControlPlane bool
	Carried      []string
}

// upkeep is a message: what was put right on a host that had joined already.
type upkeep []string

type sumUpRequest struct {
	Inventory operation.Inventory     `from:"inventory"`
	Began     batch                   `from:"mail"`
	Joined    map[string]joined       `from:"all mail"`
	Upkeep    map[string]upkeep       `from:"all mail"`
	Proxies   map[string]proxyOutcome `from:"all mail"`
	Marked    map[string]markOutcome  `from:"all mail"`
}

func sumUp(run *operation.Run, r *sumUpRequest) (operation.Summary, error) {
	changes := map[string]string{}
	hosts := slices.Concat(r.Began, operation.Without(slices.Sorted(maps.Keys(r.Proxies)), r.Began))
	for _, host := range hosts {
		changes[host] = strings.Join(r.changesOn(run, host), "; ")
	}
	lines := table.ByHost(hosts, changes)
	switch {
	case len(lines) == 0:
		lines = []string{fmt.Sprintf("Nothing to change. Hosts that have joined already: %d.", len(r.Inventory.Batch))}
	case run.Check:
		lines = append(lines, operation.OnlyPredicted)
	default:
		lines = append(lines, "Next: run keelson.kube.cluster_status, to see that every Node is Ready.")
	}
	totals := map[string][]string{"joined": append([]string{}, slices.Sorted(maps.Keys(r.Joined))...)}
	return operation.SumUp(totals, lines, operation.Without(r.Began, r.Inventory.Batch)), nil
}

func (r *sumUpRequest) changesOn(run *operation.Run, host string) (changes []string) {
	for _, action := range r.Upkeep[host] {
		changes = append(changes, run.Did(action, "had to "+action))
	}
	if how, ok := r.Joined[host]; ok {
		text := run.Did("join", "joined") + " as a worker"
		if how.ControlPlane {
			text = run.Did("join", "joined") + " as a control-plane host"
		}
		if how.Carried != nil {
			text += ", with a peer's " + strings.Join(how.Carried, ", ")
		}
		if how.Was == join.HalfJoined {
			text += " (found: " + how.Reason + ")"
		}
		changes = append(changes, text)
	}
	if proxy := r.Proxies[host]; proxy != "" {
		changes = append(changes, string(proxy))
	}
	if marked := r.Marked[host]; marked.Failure == "" && !marked.Added.IsEmpty() {
		changes = append(changes, run.Did("get ", "got ")+describeMarks(marked.Added))
	}
	return changes
}
