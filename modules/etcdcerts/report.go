package etcdcerts

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/base/table"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
)

var report = operation.Define(operation.Spec{Name: "etcd_certs.report", Place: operation.OnController}, runReport)

type reportReply struct {
	Table     []string      `json:"table"`
	Alarm     string        `json:"alarm"` // why the role is to fail, once it has shown the table
	Statistic reportSummary `json:"statistic"`
}

// reportSummary is the statistic etcd_certs_report.
type reportSummary struct {
	Expiry     string   `json:"soonest_expiry"`
	Due        int      `json:"due"`
	Problems   int      `json:"with_problems"`
	Unanswered []string `json:"not_inspected"`
	Refusal    string   `json:"refusal"`
}

func runReport(run *operation.Run, s *survey) (reportReply, error) {
	if s.Job.NotOurs != "" {
		totals := reportSummary{Unanswered: []string{}}
		run.SetStatistic("etcd_certs_report", totals)
		return reportReply{Table: []string{s.Job.NotOurs}, Statistic: totals}, nil
	}
	request, err := s.request(run)
	if err != nil {
		return reportReply{}, err
	}
	described := describe(run.Task, request, s.Job.Policy.WarnDays)
	totals := reportSummary{
		Expiry: described.expiry, Unanswered: append([]string{}, request.Absent...), Refusal: described.refusal,
	}
	rows := [][]string{{"FILE", "EXPIRES", "DAYS", "KEY", "PROBLEMS", "ON"}}
	for _, cert := range described.certificates {
		rows = append(rows, rowOf(cert))
		if cert.Due {
			totals.Due++
		}
		if len(cert.Problems) > 0 {
			totals.Problems++
		}
	}
	run.SetStatistic("etcd_certs_report", totals)
	reply := reportReply{Table: table.Lines(rows), Alarm: totals.Refusal, Statistic: totals}
	if reply.Alarm == "" && totals.Due > 0 {
		reply.Alarm = fmt.Sprintf("%d certificates expire within %d days. keelson.kube.etcd_certs renews certificates, "+
			"and keelson.kube.etcd_rotate_ca the CA.", totals.Due, s.Job.Policy.WarnDays)
	}
	return reply, nil
}

func rowOf(cert etcdcerts.Certificate) []string {
	on, problems := strings.Join(cert.Hosts, ","), cmp.Or(strings.Join(cert.Problems, ", "), "-")
	if cert.Expires == "" {
		return []string{cert.File, "-", "-", "-", problems, on}
	}
	return []string{cert.File, cert.Expires[:len(time.DateOnly)], strconv.Itoa(cert.DaysLeft), cert.Key, problems, on}
}

type description struct {
	certificates []etcdcerts.Certificate
	expiry       string // the soonest among those that are wanted
	refusal      string // why no plan can be made, if none can; the certificates are described all the same
}

func describe(task *ansible.Task, request *etcdcerts.Request, warnDays int) description {
	request.Force, request.Prune, request.CreateCA, request.RenewDays = false, false, false, 0
	if len(request.Members)+len(request.Nodes) == 0 {
		request.WantWhatIsThere()
	}
	for _, host := range request.Hosts {
		host.AssumeWritable() // the problems are what a run would mend, whoever runs it
	}
	var described description
	planned, err := etcdcerts.NewPlan(request)
	if err != nil {
		described.refusal = err.Error()
		task.Warnf("%s", described.refusal)
	} else {
		warnOf(task, planned)
		for _, host := range planned.FailedHosts() {
			task.Warnf("%v", planned.Failure(host))
		}
	}
	described.certificates = etcdcerts.Report(request, planned, warnDays)
	isWanted := func(c etcdcerts.Certificate) bool { return c.Expires != "" && !c.Unwanted }
	if i := slices.IndexFunc(described.certificates, isWanted); i >= 0 {
		described.expiry = described.certificates[i].Expires
	}
	return described
}
