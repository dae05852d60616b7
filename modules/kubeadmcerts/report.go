package kubeadmcerts

import (
	"fmt"
	"path/filepath"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/job/kubecerts"
)

type reportRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Planned   planned             `from:"mail"`
	Outcomes  map[string]outcome  `from:"all mail"`
}

type reportReply struct {
	Lines     []string          `json:"lines"`
	Statistic statistic         `json:"statistic"`
	Problems  map[string]string `json:"problems"` // why the role is to fail for a host, once it has shown the lines
}

// statistic is kubeadm_certs, for AWX.
type statistic struct {
	Renewed    map[string][]string `json:"renewed"`
	Restarted  map[string][]string `json:"restarted"`
	CertSANs   []string            `json:"added_to_cert_sans"`
	Unfinished []string            `json:"unfinished"`
}

func report(run *operation.Run, r *reportRequest) (reportReply, error) {
	totals := statistic{map[string][]string{}, map[string][]string{}, []string{}, []string{}}
	reply := reportReply{Lines: []string{}, Problems: map[string]string{}}
	for _, host := range r.Inventory.ControlPlane {
		plan, isPlanned := r.Planned.Plans[host]
		if problem := r.Planned.Problems[host]; problem != "" {
			reply.Problems[host] = "Its certificates were left as they are: " + problem
			totals.Unfinished = append(totals.Unfinished, host)
		}
		if !isPlanned {
			continue
		}
		done := r.Outcomes[host]
		clauses := done.describe(run.Check)
		if len(done.Renewed) < len(plan.Renewals) || len(done.Restarted) < len(plan.Restarts) {
			clauses = append(clauses, "not finished, so mend what is said above and run keelson.kube.kubeadm_certs again")
			totals.Unfinished = append(totals.Unfinished, host)
		}
		if len(plan.Warnings) > 0 {
			clauses = append(clauses, "it needs more than this playbook does: see the warnings above")
		}
		if len(clauses) == 0 {
			clauses = []string{"nothing is due; the soonest certificate ends on " + kubecerts.Day(plan.Soonest)}
		}
		reply.Lines = append(reply.Lines, host+": "+strings.Join(clauses, "; "))
		if len(done.Renewed) > 0 {
			totals.Renewed[host] = done.Renewed
		}
		if len(done.Restarted) > 0 {
			totals.Restarted[host] = done.Restarted
		}
		totals.CertSANs = append(totals.CertSANs, done.Stored...)
	}
	reply.Statistic = totals
	return reply, nil
}

func (o outcome) describe(isPrediction bool) (clauses []string) {
	add := func(past, conditional, format string, items []string) {
		if isPrediction {
			past = "would " + conditional
		}
		if len(items) > 0 {
			clauses = append(clauses, past+" "+fmt.Sprintf(format, strings.Join(items, ", ")))
		}
	}
	add("renewed", "renew", "%s", shortNames(o.Renewed))
	add("restarted", "restart", "%s", o.Restarted)
	add("added", "add", "%s to certSANs", o.Stored)
	if o.KeptIn != "" {
		clauses = append(clauses, "the old files are in "+o.KeptIn)
	}
	return clauses
}

// shortNames keeps the folder only where the file's own name says too little.
func shortNames(paths []string) (names []string) {
	for _, path := range paths {
		name, folder := filepath.Base(path), filepath.Base(filepath.Dir(path))
		if folder == "etcd" || folder == ".kube" {
			name = folder + "/" + name
		}
		names = append(names, name)
	}
	return names
}
