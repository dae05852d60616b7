// Package etcdcerts is the etcd_certs module: one directory by itself, and the operations of the role
// of that name. operations.go lists those.
package etcdcerts

import (
	"cmp"
	"errors"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/job/etcdcerts"
	"keelson/modules/etcdcerts/onhost"
)

// Module makes a certificate directory right.
var Module = ansible.Define(ansible.Spec{
	Name:    "etcd_certs",
	Summary: "Make and renew etcd's CA and certificates in one directory",
	Description: []string{
		"Gives a directory a CA, a member and an admin pair for each member, " +
			"and a client pair for each node, under kubespray's file names.",
		"It issues a certificate only for a reason, which it returns. " +
			"Renewal keeps a good key, so a live etcd needs no restart. It never replaces a CA.",
	},
	Notes: []string{
		"The role keelson.kube.etcd_certs does this for a whole cluster, and takes each file to the hosts that need it.",
	},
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
	Reason  string `json:"reason" doc:"Why the certificate was issued. One of: missing, unreadable, wrong issuer, key mismatch, name missing, name unwanted, expired, expiring, not yet valid, key type, forced."`
	KeyKept bool   `json:"key_kept" doc:"Whether the new certificate keeps the old one's key."`
}

type result struct {
	Changed      bool                    `json:"changed"`
	Issued       []issued                `json:"issued,omitzero" returned:"when state is present" doc:"The certificates that were issued."`
	Changes      []onhost.Change         `json:"changes,omitzero" returned:"when state is present" doc:"The files that changed."`
	Departed     []string                `json:"departed,omitzero" returned:"when state is present" doc:"The files of hosts that are not listed, which C(prune) would remove."`
	Expiry       string                  `json:"soonest_expiry,omitempty" doc:"When the first certificate expires, in RFC 3339."`
	Certificates []etcdcerts.Certificate `json:"certificates,omitzero" returned:"when state is report" doc:"Each certificate, soonest expiry first."`
}

const thisHost = "this host"

func run(task *ansible.Task, a *args) (result, error) {
	directory := a.directory()
	request, err := a.policy().request(task, "")
	if err = cmp.Or(err, checkDirectory(task, directory, "")); err != nil {
		return result{}, err
	}
	if len(a.Members) == 0 && a.State == "present" {
		return result{}, errors.New("the argument members is missing or empty: list the etcd members")
	}
	for _, m := range a.Members {
		request.Members = append(request.Members, etcdcerts.Member{Name: m.Name, Names: m.Names})
	}
	inspection, err := onhost.InspectDirectory(directory)
	if err != nil {
		return result{}, err
	}
	request.Nodes, request.Force, request.GivenCA = a.Nodes, a.Force, a.CAFile != ""
	request.Hosts = map[string]*etcdcerts.Inspected{thisHost: {Inspection: inspection, IsMember: true}}
	if a.State == "report" {
		described := describe(task, request, a.WarnDays)
		return result{Certificates: described.certificates, Expiry: described.expiry}, nil
	}
	return converge(task, directory, request)
}

func converge(task *ansible.Task, directory etcdcerts.Directory, request *etcdcerts.Request) (result, error) {
	plan, err := etcdcerts.NewPlan(request)
	if err != nil {
		return result{}, err
	}
	warnOf(task, plan)
	if !task.Check && request.Hosts[thisHost].Unwritable == "" {
		if err := directory.ClearTemporaryFiles(); err != nil {
			return result{}, err
		}
	}
	if plan.Issuer != "" && !task.Check {
		if _, err := directory.Issue(plan, nil); err != nil {
			return result{}, err
		}
	}
	if task.Diff {
		for _, diff := range plan.Diffs(thisHost, request.Hosts[thisHost].Files) {
			task.AddDiff(diff.File, diff.Before, diff.After)
		}
	}
	return result{
		Changed: plan.Issuer != "", Issued: issuedBy(plan), Changes: changesOn(thisHost, plan),
		Departed: append([]string{}, plan.Departed[thisHost]...), Expiry: plan.Expiry.UTC().Format(time.RFC3339),
	}, plan.Failure(plan.FailedHosts()...)
}

func warnOf(task *ansible.Task, plan *etcdcerts.Plan) {
	for _, warning := range plan.Warnings {
		task.Warnf("%s", warning)
	}
}

func issuedBy(plan *etcdcerts.Plan) []issued {
	list := []issued{}
	if plan.Issuer == "" { // the host could not take them
		return list
	}
	for _, order := range plan.AllOrders() {
		list = append(list, issued{order.Pair + ".pem", string(order.Reason), order.KeepKey != ""})
	}
	return list
}

func changesOn(host string, plan *etcdcerts.Plan) []onhost.Change {
	list := []onhost.Change{}
	for _, c := range plan.Changes[host] {
		list = append(list, onhost.Change{File: c.File, Action: string(c.Action), Reason: c.Why()})
	}
	return list
}
