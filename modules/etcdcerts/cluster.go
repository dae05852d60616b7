package etcdcerts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"keelson/internal/ansible"
	"keelson/internal/endpoints"
	"keelson/internal/etcdcerts"
	"keelson/internal/table"
)

// cluster is the inventory and every inspection, from which the controller plans.
type cluster struct {
	Groups      endpoints.Groups       `json:"groups"`
	Clients     []string               `json:"clients"`
	Inspections map[string]*inspection `json:"inspections"`
	Goal        string                 `json:"goal"`

	hosts map[string]endpoints.Host // the members' variables
}

// outcome is what one host's task reports.
type outcome struct {
	Changed       bool           `json:"changed"`
	SecretChanged bool           `json:"secret_changed"`
	Changes       []change       `json:"changes"`
	Departed      []string       `json:"departed,omitempty"`
	Serial        string         `json:"serial"`
	Diff          []ansible.Diff `json:"diff,omitempty"`
	Failed        bool           `json:"failed,omitempty"`
	Message       string         `json:"msg,omitempty"`
}

type summary struct {
	Issued   int      `json:"issued"`
	NewCA    bool     `json:"created_ca"`
	Changed  []string `json:"changed_hosts"`
	Departed []string `json:"departed_files"`
	Expiry   string   `json:"soonest_expiry"`
}

type planReply struct {
	Uninspected []string               `json:"uninspected,omitempty"`
	Job         *job                   `json:"job,omitempty"`
	Collect     map[string]*collection `json:"collect"`
	Outcomes    map[string]outcome     `json:"outcomes"`
	Summary     summary                `json:"summary"`
	Rotation    *rotation              `json:"rotation,omitempty"`
}

// addresses applies the endpoint rules, with the default route of each member that answered.
func (c *cluster) addresses() endpoints.Cluster {
	hosts := maps.Clone(c.hosts)
	for name, host := range hosts {
		if found := c.Inspections[name]; found != nil {
			host.Route.IPv4, host.Route.IPv6 = cmp.Or(host.Route.IPv4, found.Route.IPv4), cmp.Or(host.Route.IPv6, found.Route.IPv6)
			host.Route.Asked = true
			hosts[name] = host
		}
	}
	return endpoints.Cluster{Rules: endpoints.Current, Groups: c.Groups, Hosts: hosts}
}

// complete adds the hosts to a request.
func (c *cluster) complete(request *etcdcerts.Request) error {
	members, addresses := c.Groups.Members(), c.addresses()
	if len(members) == 0 {
		return errors.New("the inventory has no etcd member: put hosts in the group etcd, or name your group in keelson_etcd_group")
	}
	for _, name := range members {
		names, err := addresses.EtcdNames(name)
		_, unaddressed := errors.AsType[*endpoints.UnknownAddressError](err)
		if err != nil && !unaddressed {
			return err
		}
		request.Members = append(request.Members, etcdcerts.Member{Name: name, Names: names, Unaddressed: unaddressed})
	}
	request.Nodes, request.ControlPlane, request.Known = c.Clients, c.Groups.ControlPlane, c.Groups.Cluster
	request.Goal = etcdcerts.ParseStage(c.Goal)
	request.Holders = map[string]*etcdcerts.Holder{}
	places := map[string]string{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(members, c.Clients)))) {
		if found := c.Inspections[name]; found != nil {
			if twin, taken := places[found.Place]; taken && found.Place != "" {
				return fmt.Errorf("%s and %s are one directory on one machine, and would undo each other's files: give a machine one name, or each name its own etcd_certs_dir", twin, name)
			}
			places[found.Place] = name
			request.Holders[name] = &etcdcerts.Holder{Inspection: found.Inspection, Member: slices.Contains(members, name), Force: found.Force}
		} else {
			request.Absent = append(request.Absent, name)
		}
	}
	return nil
}

func (c *cluster) plan(task *ansible.Task, request *etcdcerts.Request) (*planReply, error) {
	if err := c.complete(request); err != nil {
		return nil, err
	}
	members := c.Groups.Members()
	silent := slices.DeleteFunc(slices.Clone(members), func(name string) bool { return request.Holders[name] != nil })
	if 2*len(silent) > len(members) {
		return nil, fmt.Errorf("most members did not answer, and the rest cannot speak for the cluster, so nothing was written: bring back %s", strings.Join(silent, ", "))
	}
	plan, err := etcdcerts.NewPlan(request)
	if uninspected, ok := errors.AsType[*etcdcerts.UninspectedError](err); ok {
		return &planReply{Uninspected: uninspected.Hosts}, err
	} else if err != nil {
		return nil, err
	}
	warn(task, plan)
	if len(silent) > 0 {
		task.Warnf("these members did not answer, and will be brought up to date by a later run: %s", strings.Join(silent, ", "))
	}
	for _, name := range slices.Concat(members, request.Absent) { // these may have no task of their own to fail
		if err := failures(plan, name); err != nil {
			task.Warnf("%v", err)
		}
	}
	reply := &planReply{Collect: map[string]*collection{}, Outcomes: map[string]outcome{}, Summary: summarize(plan)}
	if departed := reply.Summary.Departed; len(departed) > 0 {
		task.Warnf("%d files belong to no host that should have them there, such as %s: set etcd_certs_prune to remove them", len(departed), departed[0])
	}
	for name, holder := range request.Holders {
		reply.Outcomes[name] = outcomeOf(name, holder, plan, task.Diff)
	}
	if plan.Issuer != "" && !task.Check {
		reply.Job = &job{Plan: plan, SealingKeys: map[string]string{}}
		for name := range plan.Changes {
			reply.Job.SealingKeys[name] = c.Inspections[name].SealingKey
		}
		for name, files := range plan.Keys {
			if name != plan.Issuer {
				reply.Collect[name] = &collection{files, plan.Issuer, c.Inspections[plan.Issuer].SealingKey}
			}
		}
	}
	if request.Goal != etcdcerts.Steady {
		reply.Rotation, err = c.rotation(plan, request.Goal)
	}
	return reply, err
}

func summarize(plan *etcdcerts.Plan) summary {
	departed := slices.Concat(slices.Collect(maps.Values(plan.Departed))...)
	slices.Sort(departed)
	return summary{
		Issued: len(plan.Orders), NewCA: plan.NewCA != nil, Expiry: plan.Expiry.UTC().Format(time.RFC3339),
		Changed: append([]string{}, slices.Sorted(maps.Keys(plan.Changes))...), Departed: append([]string{}, slices.Compact(departed)...),
	}
}

func outcomeOf(name string, holder *etcdcerts.Holder, plan *etcdcerts.Plan, withDiff bool) outcome {
	changes := changesOn(name, plan)
	o := outcome{Changed: len(changes) > 0, Changes: changes, Departed: plan.Departed[name], Serial: plan.Serials[name]}
	o.SecretChanged = slices.ContainsFunc(changes, func(c change) bool { return c.Action == etcdcerts.Write })
	if err := failures(plan, name); err != nil {
		o.Failed, o.Message = true, err.Error()
	}
	if withDiff {
		for _, diff := range plan.Diffs(name, holder) {
			o.Diff = append(o.Diff, ansible.Diff{BeforeHeader: diff.File, AfterHeader: diff.File, Before: diff.Before, After: diff.After})
		}
	}
	return o
}

type reportSummary struct {
	Expiry     string   `json:"soonest_expiry"`
	Due        int      `json:"due"`
	Problems   int      `json:"with_problems"`
	Unanswered []string `json:"not_inspected"`
	Refusal    string   `json:"refusal"`
}

func (c *cluster) report(task *ansible.Task, request *etcdcerts.Request, warnDays int) (any, error) {
	if err := c.complete(request); err != nil {
		return nil, err
	}
	certificates, expiry, refusal := report(task, request, warnDays)
	totals := reportSummary{Expiry: expiry, Unanswered: append([]string{}, request.Absent...), Refusal: refusal}
	rows := [][]string{{"FILE", "EXPIRES", "DAYS", "KEY", "ON", "PROBLEMS"}}
	for _, cert := range certificates {
		on := strings.Join(cert.Hosts, ",")
		if len(cert.Hosts) > 4 {
			on = fmt.Sprintf("%s and %d more", strings.Join(cert.Hosts[:3], ","), len(cert.Hosts)-3)
		}
		row := []string{cert.File, "-", "-", "-", on, strings.Join(cert.Problems, ", ")}
		if cert.Expires != "" {
			row[1], row[2], row[3] = cert.Expires[:len(time.DateOnly)], strconv.Itoa(cert.DaysLeft), cert.Key
		}
		rows = append(rows, row)
		if cert.Due {
			totals.Due++
		}
		if len(cert.Problems) > 0 {
			totals.Problems++
		}
	}
	return map[string]any{"table": table.Lines(rows), "summary": totals}, nil
}
