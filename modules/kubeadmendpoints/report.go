package kubeadmendpoints

import (
	"errors"
	"slices"
	"strings"

	"keelson/internal/engine/operation"
)

type reportRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Findings  map[string]finding  `from:"all mail"`
	Outcomes  map[string]outcome  `from:"all mail"`
	Proxies   *staleProxies       `from:"mail"`
}

type reportReply struct {
	Lines     []string `json:"lines"`
	Statistic struct {
		ChangedHosts []string `json:"changed_hosts"`
		NotReached   []string `json:"not_reached"`
		StaleProxies []string `json:"stale_proxies"`
	} `json:"statistic"`
}

func report(run *operation.Run, r *reportRequest) (reply reportReply, err error) {
	statistic := &reply.Statistic
	statistic.ChangedHosts, statistic.StaleProxies = []string{}, []string{}
	statistic.NotReached = lost(r.Inventory.Cluster, r.Findings)
	if r.Proxies != nil {
		statistic.StaleProxies = *r.Proxies
	}
	// A thousand workers have one change in common.
	var changes, failures []string
	hosts := map[string][]string{}
	for _, host := range r.Inventory.Cluster {
		did := r.Outcomes[host]
		for _, change := range did.Changes {
			if hosts[change] = append(hosts[change], host); len(hosts[change]) == 1 {
				changes = append(changes, change)
			}
		}
		if len(did.Changes) > 0 {
			statistic.ChangedHosts = append(statistic.ChangedHosts, host)
		}
		if did.Failure != "" {
			failures = append(failures, host+": "+did.Failure)
		}
	}
	for _, change := range changes {
		reply.Lines = append(reply.Lines, strings.Join(hosts[change], ", ")+": "+change)
	}
	if failures != nil {
		return reply, errors.New("The run stopped, and the next one goes on from here. " + strings.Join(failures, "\n"))
	}
	heading := "Changed, to follow the inventory:"
	if changes == nil {
		heading = "No endpoint was changed."
	} else if run.Check {
		heading = "A run would change these, to follow the inventory:"
	}
	reply.Lines = slices.Concat([]string{heading}, reply.Lines, statistic.StaleProxies)
	if len(statistic.NotReached) > 0 {
		reply.Lines = append(reply.Lines, "Not reached, so run again when they are back: "+
			strings.Join(statistic.NotReached, ", "))
	}
	return reply, nil
}
