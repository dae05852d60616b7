package kubecerts

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Policy is what the user wants of a host's certificates.
type Policy struct {
	Now        time.Time
	RenewDays  int
	Names      []string // those that the API server's certificate must cover
	ExternalCA bool     // the user says so, whatever keys the host has
	Force      bool     // renew what is not due too
}

// Plan is what one host needs.
type Plan struct {
	Renewals []Renewal
	Restarts []Restart
	Warnings []string
	Soonest  time.Time // the first end among the certificates as they are
	Expired  bool      // some pod's certificate has ended, so the host may be down until the others are renewed too
}

// Renewal is one certificate that is made again.
type Renewal struct {
	Leaf
	Reason   string
	NewNames []string
}

// Restart is one pod that must read its files again.
type Restart struct{ Pod, Reason string }

// HasWork reports whether the plan changes anything.
func (p Plan) HasWork() bool { return len(p.Renewals)+len(p.Restarts) > 0 }

// NewPlan decides. It returns an error for a host on which nothing may be changed.
func NewPlan(state *State, policy Policy) (Plan, error) {
	var plan Plan
	reportsOnly := policy.ExternalCA || state.ExternalCA
	horizon := policy.Now.AddDate(0, 0, policy.RenewDays)
	for _, leaf := range state.All() {
		if leaf.Damage != "" {
			return Plan{}, fmt.Errorf("%s. kubeadm renews only what it can read: put back a good copy, "+
				"such as one from %s, and run again", leaf.Damage, state.OldDir)
		}
		if plan.Soonest.IsZero() || leaf.Ends.Before(plan.Soonest) {
			plan.Soonest = leaf.Ends
		}
		renewal := Renewal{Leaf: leaf}
		if renewal.NewNames = leaf.Lacks(); leaf.IsAPIServers() {
			renewal.NewNames = leaf.Lacks(policy.Names...)
		}
		renewal.Reason = renewal.why(policy.Now, horizon)
		isForced := policy.Force && renewal.Reason == ""
		if isForced {
			renewal.Reason = "falls under kubeadm_certs_force"
		}
		switch {
		case renewal.Reason == "":
		case isForced && reportsOnly:
			plan.warn("kubeadm_certs_force renews nothing, since the CA is external: have that CA issue the certificates")
		case leaf.Elsewhere:
			plan.warn("%s %s, and kubeadm renews only its own file: renew this one, which %s names in --%s",
				leaf.File, renewal.Reason, leaf.Pod, leaf.Flag)
		case reportsOnly || leaf.External:
			plan.warn("%s %s, and its CA is external: have that CA issue it again", leaf.File, renewal.Reason)
		case leaf.CAEnds.Before(policy.Now):
			return Plan{}, fmt.Errorf("%s %s, and its CA ended on %s. No playbook replaces that CA: replace it, "+
				"and run again", leaf.File, renewal.Reason, Day(leaf.CAEnds))
		default:
			plan.Renewals = append(plan.Renewals, renewal)
			plan.Expired = plan.Expired || leaf.Pod != "" && leaf.Ends.Before(policy.Now)
		}
		if !leaf.CAEnds.IsZero() && leaf.CAEnds.Before(horizon) {
			plan.warn("the CA %s ends on %s, and no playbook replaces it", certFile(state.Dir, leaf.CA), Day(leaf.CAEnds))
		}
	}
	for _, pod := range state.Pods() {
		isRead := func(r Renewal) bool { return slices.Contains(state.Readers(r.Leaf), pod) }
		switch {
		case slices.ContainsFunc(plan.Renewals, isRead):
			plan.Restarts = append(plan.Restarts, Restart{pod, "it reads a file that is renewed"})
		case state.Stale[pod] != "" && reportsOnly:
			plan.warn("%s: restart it", state.Stale[pod])
		case state.Stale[pod] != "":
			plan.Restarts = append(plan.Restarts, Restart{pod, state.Stale[pod]})
		}
	}
	for _, restart := range plan.Restarts {
		if obstacle := state.Obstacles[restart.Pod]; obstacle != "" {
			return Plan{}, errors.New(obstacle)
		}
	}
	return plan, nil
}

func (p *Plan) warn(format string, a ...any) {
	if warning := fmt.Sprintf(format, a...); !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

// why returns nothing for a certificate that can stay.
func (r Renewal) why(now, horizon time.Time) string {
	var reasons []string
	switch {
	case r.Ends.Before(now):
		reasons = append(reasons, "ended on "+Day(r.Ends))
	case r.Ends.Before(horizon):
		reasons = append(reasons, "ends on "+Day(r.Ends))
	}
	if r.Misfit {
		reasons = append(reasons, "has no key that fits it")
	}
	if len(r.NewNames) > 0 {
		reasons = append(reasons, "lacks "+strings.Join(r.NewNames, ", "))
	}
	return strings.Join(reasons, " and ")
}

// Diff describes the certificate before and after, by its facts.
func (r Renewal) Diff(now time.Time, validity time.Duration) (before, after string) {
	describe := func(ends string, names []string) string {
		text := "ends: " + ends + "\n"
		for _, name := range slices.Sorted(slices.Values(names)) {
			text += "name: " + name + "\n"
		}
		return text
	}
	ends := Day(now.Add(cmp.Or(validity, Year))) + ", with a new key"
	if r.Name == "" {
		ends = "with admin.conf"
	}
	return describe(Day(r.Ends), r.Names), describe(ends, slices.Concat(r.Names, r.NewNames))
}

// files returns the certificate's, with a pair's key first.
func (r Renewal) files() []string {
	if r.Pair == "" {
		return []string{r.File}
	}
	return []string{strings.TrimSuffix(r.File, filepath.Ext(r.File)) + ".key", r.File}
}
