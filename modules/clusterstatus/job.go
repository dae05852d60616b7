// Package clusterstatus is the job cluster_status. The work is in internal/job/status.
package clusterstatus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/status"
	"keelson/modules/etcdhosts"
	"keelson/modules/nodemarks"
)

// Job fails for a finding, and WarningJob warns of it.
var Job, WarningJob = comparison{inspect, false}.job("main"), comparison{inspect, true}.job("warn")

type comparison struct {
	inspect   runner.Action[status.Order, status.Inspection]
	onlyWarns bool
}

func (c comparison) job(entryPoint string) *runner.Definition {
	return runner.Define(runner.Spec{Name: "cluster_status", Operation: "cluster_status." + entryPoint}, c.compare)
}

type request struct {
	runner.Request
	Rest    operation.Rest             `from:"rest of inventory"`
	Wishes  wishes                     `from:"variables" of:"target"`
	Hosts   map[string]hostSettings    `from:"variables" of:"etcd,cluster"`
	Members map[string]etcdhosts.Units `from:"variables" of:"etcd"`
	Servers map[string]serversSettings `from:"variables" of:"control_plane"`
}

func (c comparison) compare(job *runner.Job, r *request) error {
	if err := cmp.Or(job.Inventory.RequireControlPlane(), r.Wishes.check()); err != nil {
		return err
	}
	survey := r.survey(job.Inventory)
	entries, err := runner.Survey(job, c.inspect, survey.Invited,
		func(host string) status.Order { return r.order(host, job.Inventory) })
	if err != nil {
		return err
	}
	survey.Hosts, survey.Now = map[string]*status.Inspection{}, job.Now()
	for name, entry := range entries {
		survey.Hosts[name] = &entry
	}
	for _, other := range job.Others() {
		survey.Jobs = append(survey.Jobs, status.Job(other))
	}
	verdict := status.Judge(&survey)
	if r.Wishes.File != "" {
		text, err := json.MarshalIndent(verdict, "", "  ")
		if err != nil {
			return err
		}
		job.Write(runner.File{Path: r.Wishes.File, Content: string(text) + "\n"})
	}
	verdict.Certificates = nil // they grow with the cluster, and only the file has them
	job.Publish(verdict)
	job.Say(verdict.Summary...)
	for _, finding := range verdict.Findings {
		if c.onlyWarns {
			job.Warn(finding.String())
		} else {
			job.Say(finding.String())
		}
	}
	if len(verdict.Findings) > 0 && !c.onlyWarns {
		return fmt.Errorf("The cluster differs from the inventory. Findings: %d.", len(verdict.Findings))
	}
	return nil
}

func (r *request) survey(inventory operation.Inventory) status.Survey {
	survey := status.Survey{
		Nodes: inventory.Cluster, ControlPlane: inventory.ControlPlane, NodeNames: map[string]string{},
		ExtraNames: map[string][]string{}, WarnDays: r.Wishes.WarnDays, WarnQuotaPercent: r.Wishes.WarnQuotaPercent,
	}
	if r.Rest.HasEtcdGroup {
		survey.Members = inventory.Etcd
	}
	for host, settings := range r.Servers {
		survey.ExtraNames[host] = strings.Fields(strings.Join(settings.Names, " "))
	}
	for host, settings := range r.Hosts {
		survey.NodeNames[host] = match.NodeName(host, settings.NodeName, settings.OverrideHostname)
	}
	// Only these can say anything of etcd and the Nodes, so they are asked under --limit too.
	outside := slices.Concat(inventory.Etcd, inventory.ControlPlane, operation.Without(r.Rest.Wanted, inventory.Play))
	slices.Sort(outside)
	isUnknown := func(host string) bool { _, isKnown := r.Hosts[host]; return !isKnown }
	survey.Invited = slices.DeleteFunc(operation.Distinct(inventory.Batch, outside), isUnknown)
	return survey
}

func (r *request) order(host string, inventory operation.Inventory) status.Order {
	settings, isMember := r.Hosts[host], slices.Contains(inventory.Etcd, host)
	return status.Order{
		Units: r.Members[host].All(settings.HasEvents), IsNode: !isMember || slices.Contains(inventory.Cluster, host),
		IsControlPlane: slices.Contains(inventory.ControlPlane, host), IsMember: isMember && r.Rest.HasEtcdGroup,
		TaintsOfPart: nodemarks.TaintsOfPart(host, inventory),
		EtcdCertDir:  settings.EtcdCertDir, EtcdIsOurs: cmp.Or(settings.CertManagement, "script") == "script",
		HasEvents: settings.HasEvents, HTTPPort: settings.HTTPPort, EventsHTTPPort: settings.EventsHTTPPort,
	}
}
