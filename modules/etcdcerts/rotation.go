package etcdcerts

import (
	"fmt"
	"slices"
	"time"

	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/etcdcerts"
	"keelson/modules/etcdcerts/onhost"
)

// Rotation replaces the CA. Each stage is an ordinary run of the role with another goal, and then some restarts.
var Rotation = runner.Define(
	runner.Spec{Name: "etcd_rotate_ca", Operation: "etcd_certs.rotate", WaitsFor: []string{"etcd_restore"}}, rotate)

// restartSettings are a host's variables for a rotation.
type restartSettings struct {
	Command       string `arg:"etcd_certs_restart_command" role:"systemctl restart etcd" for:"rotate" doc:"The shell command that restarts etcd on a member."`
	EventsCommand string `arg:"etcd_certs_events_restart_command" role:"systemctl restart etcd-events" for:"rotate" doc:"The shell command that restarts etcd-events on a member."`
	ClientCommand string `arg:"etcd_certs_client_restart_command" for:"rotate" doc:"The shell command that restarts a host's etcd clients, and returns when they serve. When empty, a host that has kube-apiserver's manifest gets that static pod restarted."`
	Timeout       int    `arg:"etcd_certs_restart_timeout" default:"120" for:"rotate" doc:"Seconds to wait for a restart command, and then for the member to be healthy or the API server to be ready."`

	HasEvents      bool `arg:"etcd_certs_events_cluster" role:"{{ etcd_events_cluster_enabled | default(false) }}" for:"rotate" doc:"Whether the members also run etcd-events, which is then checked and restarted too. By default C(etcd_events_cluster_enabled)."`
	HTTPPort       int  `arg:"etcd_certs_http_port" for:"rotate" doc:"The port of etcd's C(--listen-client-http-urls), if it has that flag. With 0, the client port serves HTTP."`
	EventsHTTPPort int  `arg:"etcd_certs_events_http_port" for:"rotate" doc:"The port of C(--listen-client-http-urls) for etcd-events, if it has that flag."`
}

func (s restartSettings) limit() time.Duration { return time.Duration(s.Timeout) * time.Second }

type rotationRequest struct {
	runner.Request
	prepareRequest
	Restarts  map[string]restartSettings  `from:"variables" of:"etcd,control_plane,batch,clients"`
	Addresses map[string]endpoints.Inputs `from:"known endpoints" of:"etcd"`
}

type rotationStatistic struct {
	Stages  []string `json:"stages"`
	Resumed bool     `json:"resumed"`
	Expiry  string   `json:"soonest_expiry"`
}

const nextStep = "Next: give the new ca.pem and a new pair to whatever else talks to etcd, such as a backup job."

func rotate(job *runner.Job, r *rotationRequest) error {
	totals := rotationStatistic{Stages: []string{}}
	job.Publish(&totals)
	prepared, err := runner.Once(job, func() (prepareReply, error) {
		job.Send(operation.Everyone, onhost.Watch{Ports: r.clientPorts()})
		r.Given.Kind = onhost.Rotating
		return runPrepare(job.Run, &r.prepareRequest)
	})
	if err != nil {
		return err
	}
	if err := job.Hold(); err != nil {
		return err
	}
	stage, err := r.plan(job, prepared.Outside, etcdcerts.Trust)
	if err != nil {
		return err
	}
	totals.Resumed, totals.Expiry = stage.IsResumed, stage.Expiry
	if stage.IsOver {
		totals.Resumed = true
		job.Say("An earlier run took every step of its rotation, so no other begins. Only its mark was left.", nextStep)
		return nil
	}
	for later := stage.Stage; later <= etcdcerts.Finish; later++ {
		totals.Stages = append(totals.Stages, later.String())
	}
	members, err := checkMembers.Ask(job, job.Inventory.Etcd[0], "check etcd's members", runner.Nothing{})
	if err != nil {
		return err
	}
	job.BeginFrom(stage.OldCA, r.newCA(job.Inventory.Etcd)...)
	for {
		if err := stage.apply(job, members); err != nil {
			return err
		} else if job.Check { // the later stages are planned from this one's files
			job.Say(stage.Outlook...)
			return nil
		} else if stage.Stage == etcdcerts.Finish {
			break
		}
		if stage, err = r.plan(job, prepared.Outside, stage.Stage+1); err != nil {
			return err
		}
		totals.Expiry = stage.Expiry
	}
	job.Say("Every host now trusts only the new CA. "+statistic{Expiry: totals.Expiry}.expiryLine(), nextStep)
	return nil
}

// newCA returns the settings that name the next CA, without which a run would make one.
func (r *rotationRequest) newCA(members []string) []string {
	first := r.Hosts[members[0]]
	for _, member := range members {
		if own := r.Hosts[member]; own.NewCAFile != first.NewCAFile { // the inventory has them, for some hosts
			return nil
		}
	}
	return []string{
		runner.Setting("etcd_certs_new_ca_file", first.NewCAFile),
		runner.Setting("etcd_certs_new_ca_key_file", first.NewCAKeyFile),
	}
}

// asStep makes a step of an operation of the ordinary run.
func asStep(op *operation.Operation, effect runner.Effect, host, label string) *runner.Step {
	return runner.Action[runner.Nothing, runner.Nothing]{Operation: op, Effect: effect}.On(host, label, runner.Nothing{})
}

func (r *rotationRequest) plan(job *runner.Job, outside []string, goal etcdcerts.Stage) (stagePlan, error) {
	var steps []*runner.Step
	for _, host := range job.Inventory.Batch {
		steps = append(steps, asStep(inspect, runner.Looks, host, "inspect "+host))
	}
	for _, host := range outside {
		steps = append(steps, asStep(inspectOutside, runner.Looks, host, "inspect "+host))
	}
	if err := job.Together("Inspect the hosts", steps...); err != nil {
		return stagePlan{}, err
	}
	order := stageOrder{Goal: goal, Restarts: r.Restarts}
	if origin, isUnfinished := job.Origin(); isUnfinished {
		order.MarkedCA = &origin
	}
	return planStage.Ask(job, job.Host, "plan the next stage", order)
}

// apply gives the members' hosts in the order in which they restart.
func (p stagePlan) apply(job *runner.Job, members []string) error {
	name := p.Stage.String()
	title := fmt.Sprintf("stage %d of %d, %s", int(p.Stage), int(etcdcerts.Finish), name)
	var issuing, installs, restarts []*runner.Step
	for _, turn := range p.Issuing {
		op := map[string]*operation.Operation{collectName: collect, issueName: issue}[turn.Operation]
		issuing = append(issuing, asStep(op, runner.Accompanies, turn.Host, turn.Label))
	}
	for _, host := range p.Installing {
		op := onhost.Install
		if !slices.Contains(job.Inventory.Batch, host) {
			op = installOutside
		}
		installs = append(installs, asStep(op, runner.Changes, host, name+": install the files on "+host))
	}
	if p.Stage.Rule().RestartsMembers {
		restarts = restartMember.OnEach(members, name+": restart etcd", runner.Nothing{})
	}
	restarts = append(restarts, restartClients.OnEach(p.ClientsInTurn, name+": restart the clients", runner.Nothing{})...)
	workers := restartClients.OnEach(p.Workers, name+": restart the clients", runner.Nothing{})
	for _, step := range slices.Concat(restarts, workers) {
		step.Limit = p.Limits[step.Host]
	}

	if err := job.Do(issuing...); err != nil {
		return err
	}
	if err := job.Together("Install the files of "+title, installs...); err != nil {
		return err
	}
	if err := job.Do(restarts...); err != nil {
		return err
	}
	return job.Together("Restart the workers' clients in "+title, workers...)
}
