package clusterstatus

import (
	"encoding/json"
	"fmt"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/survey"
	"keelson/internal/job/status"
)

var report = operation.Define(operation.Spec{Name: "cluster_status.report", Place: operation.OnController}, runReport)

type reportRequest struct {
	Given struct {
		Warn bool `arg:"warn"` // the findings are warnings, and the role does not fail for them
	} `from:"task"`
	Own struct {
		File string `arg:"cluster_status_json_file" doc:"A file on the controller that gets the whole report, with every certificate's dates. When empty, none is written."`
	} `from:"variables" of:"target"`
	Survey status.Survey                `from:"mail"`
	Hosts  map[string]status.Inspection `from:"all mail"`
}

type reportReply struct {
	Lines     []string      `json:"lines"`
	Statistic status.Report `json:"statistic"`
	JSON      string        `json:"json"`  // empty unless a file is wanted
	Alarm     string        `json:"alarm"` // why the role is to fail, once it has shown the lines
}

func runReport(run *operation.Run, r *reportRequest) (reportReply, error) {
	entries, err := survey.Complete(r.Survey.Invited, r.Hosts)
	if err != nil {
		return reportReply{}, err
	}
	r.Survey.Hosts, r.Survey.Now = map[string]*status.Inspection{}, time.Now()
	for name, entry := range entries {
		r.Survey.Hosts[name] = &entry
	}
	verdict := status.Judge(&r.Survey)
	reply := reportReply{Lines: verdict.Summary, Statistic: verdict}
	reply.Statistic.Certificates = nil // they grow with the cluster, and only the file has them
	if r.Own.File != "" {
		text, err := json.MarshalIndent(verdict, "", "  ")
		if err != nil {
			return reportReply{}, err
		}
		reply.JSON = string(text) + "\n"
	}
	for _, finding := range verdict.Findings {
		if r.Given.Warn {
			run.Warnf("%s", finding)
		} else {
			reply.Lines = append(reply.Lines, finding.String())
		}
	}
	if len(verdict.Findings) > 0 && !r.Given.Warn {
		reply.Alarm = fmt.Sprintf("The cluster differs from the inventory. Findings, listed above: %d.",
			len(verdict.Findings))
	}
	return reply, nil
}
