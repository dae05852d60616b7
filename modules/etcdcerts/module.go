// Package etcdcerts is the etcd_certs module: one directory by itself, and the steps of the role of that name.
package etcdcerts

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/ansible"
	"keelson/internal/etcdcerts"
)

// Module makes a certificate directory right.
var Module = ansible.Define(ansible.Spec{
	Name:    "etcd_certs",
	Summary: "Make and renew etcd's CA and certificates in one directory",
	Description: []string{
		"Gives a directory a CA, a member and an admin pair for each member, and a client pair for each node, under kubespray's file names.",
		"It issues a certificate only for a reason, which it returns. Renewal keeps a good key, so a live etcd needs no restart. It never replaces a CA.",
	},
	Notes: []string{"The role keelson.kube.etcd_certs does this for a whole cluster, and takes each file to the hosts that need it."},
	Examples: `
- name: Issue whatever is missing or due
  keelson.kube.etcd_certs:
    dir: ssl
    members:
      - name: etcd1
        names: [192.0.2.11]
      - etcd2.example.org
      - etcd3.example.org
    nodes: [cp1, cp2]
    key_type: ecdsa

- name: Describe the certificates
  keelson.kube.etcd_certs:
    dir: ssl
    state: report
  register: report`,
}, run)

type issued struct {
	File    string `json:"file" doc:"The certificate's file."`
	Reason  string `json:"reason" doc:"One of: missing, unreadable, wrong issuer, key mismatch, name missing, expired, expiring, not yet valid, key type, forced."`
	KeyKept bool   `json:"key_kept" doc:"Whether it keeps its key."`
}

type change struct {
	File   string `json:"file" doc:"The file, or C(.) for the directory."`
	Action string `json:"action" doc:"One of: write, link, remove, attributes."`
	Reason string `json:"reason" doc:"Why."`
}

type result struct {
	Changed      bool                    `json:"changed"`
	Issued       []issued                `json:"issued,omitzero" returned:"when state is present" doc:"The certificates that were issued."`
	Changes      []change                `json:"changes,omitzero" returned:"when state is present" doc:"The files that changed."`
	Departed     []string                `json:"departed,omitzero" returned:"when state is present" doc:"The files of hosts that are not listed, which C(prune) would remove."`
	Expiry       string                  `json:"soonest_expiry,omitempty" doc:"When the first certificate expires, in RFC 3339."`
	Certificates []etcdcerts.Certificate `json:"certificates,omitzero" returned:"when state is report" doc:"Each certificate, soonest expiry first."`
	Reply        any                     `json:"reply,omitempty"`
}

const thisHost = "this host"

func run(task *ansible.Task, a *args) (result, error) {
	request, err := a.request()
	if err != nil {
		return result{}, err
	}
	if request.RenewDays >= request.Days {
		task.Warnf("renew_days (%d) is not less than days (%d), so every run renews every certificate", request.RenewDays, request.Days)
	}
	if a.Step != "" {
		reply, err := runStep(task, a, request)
		return result{Reply: reply}, err
	}
	if len(a.Members) == 0 && a.State == "present" {
		return result{}, errors.New("the argument members is missing or empty: list the etcd members")
	}
	for _, m := range a.Members {
		request.Members = append(request.Members, etcdcerts.Member{Name: m.Name, Names: m.Names})
	}
	request.Nodes = a.Nodes
	inspection, err := a.directory().Inspect()
	if err != nil {
		return result{}, err
	}
	holder := &etcdcerts.Holder{Inspection: inspection, Member: true}
	request.Holders = map[string]*etcdcerts.Holder{thisHost: holder}
	if a.State == "report" {
		certificates, expiry, _ := report(task, request, a.WarnDays)
		return result{Certificates: certificates, Expiry: expiry}, nil
	}
	plan, err := etcdcerts.NewPlan(request)
	if err != nil {
		return result{}, err
	}
	warn(task, plan)
	if plan.Issuer != "" && !task.Check {
		if _, _, err := a.directory().Issue(plan, nil); err != nil {
			return result{}, err
		}
	}
	if task.Diff {
		for _, diff := range plan.Diffs(thisHost, holder) {
			task.AddDiff(diff.File, diff.Before, diff.After)
		}
	}
	return result{
		Changed: plan.Issuer != "", Issued: issuedBy(plan), Changes: changesOn(thisHost, plan),
		Departed: append([]string{}, plan.Departed[thisHost]...), Expiry: plan.Expiry.UTC().Format(time.RFC3339),
	}, failures(plan, slices.Sorted(maps.Keys(plan.Failures))...)
}

// report also returns why no plan can be made, if none can. The certificates are described all the same.
func report(task *ansible.Task, request *etcdcerts.Request, warnDays int) (_ []etcdcerts.Certificate, expiry, refusal string) {
	request.Force, request.Prune, request.CreateCA, request.RenewDays = false, false, false, 0
	if len(request.Members)+len(request.Nodes) == 0 {
		request.WantWhatIsThere()
	}
	plan, err := etcdcerts.NewPlan(request)
	if err != nil {
		refusal = err.Error()
		task.Warnf("%s", refusal)
	} else {
		warn(task, plan)
		for _, host := range slices.Sorted(maps.Keys(plan.Failures)) {
			task.Warnf("%v", failures(plan, host))
		}
	}
	certificates := etcdcerts.Report(request, plan, warnDays)
	if i := slices.IndexFunc(certificates, func(c etcdcerts.Certificate) bool { return c.Expires != "" && !c.Unwanted }); i >= 0 {
		expiry = certificates[i].Expires
	}
	return certificates, expiry, refusal
}

func warn(task *ansible.Task, plan *etcdcerts.Plan) {
	for _, warning := range plan.Warnings {
		task.Warnf("%s", warning)
	}
}

func failures(plan *etcdcerts.Plan, hosts ...string) error {
	var messages []string
	for _, host := range hosts {
		messages = append(messages, plan.Failures[host]...)
	}
	if len(messages) == 0 {
		return nil
	}
	return errors.New(strings.Join(messages, "\n"))
}

func issuedBy(plan *etcdcerts.Plan) []issued {
	list := []issued{}
	for _, order := range plan.AllOrders() {
		list = append(list, issued{order.Pair + ".pem", order.Reason, order.KeepKey != ""})
	}
	return list
}

func changesOn(host string, plan *etcdcerts.Plan) []change {
	list := []change{}
	for _, c := range plan.Changes[host] {
		list = append(list, change{c.File, c.Action, c.Reason})
	}
	return list
}
