package etcdcerts

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/hold"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
	"keelson/internal/system/etcd/rolling"
)

// restartSettings are a host's variables for a rotation.
type restartSettings struct {
	Command       string `arg:"etcd_certs_restart_command" role:"systemctl restart etcd" for:"rotate" doc:"The shell command that restarts etcd on a member."`
	EventsCommand string `arg:"etcd_certs_events_restart_command" role:"systemctl restart etcd-events" for:"rotate" doc:"The shell command that restarts etcd-events on a member."`
	ClientCommand string `arg:"etcd_certs_client_restart_command" for:"rotate" doc:"The shell command that restarts a host's etcd clients, and returns when they serve. When empty, a host that has kube-apiserver's manifest gets that static pod restarted."`
	Timeout       int    `arg:"etcd_certs_restart_timeout" default:"120" for:"rotate" doc:"Seconds to wait for a restart command, and then for the member to be healthy or the API server to be ready."`

	HasEvents      bool   `arg:"etcd_certs_events_cluster" role:"{{ etcd_events_cluster_enabled | default(false) }}" for:"rotate" doc:"Whether the members also run etcd-events, which is then checked and restarted too. By default C(etcd_events_cluster_enabled)."`
	HTTPPort       int    `arg:"etcd_certs_http_port" for:"rotate" doc:"The port of etcd's C(--listen-client-http-urls), if it has that flag. With 0, the client port serves HTTP."`
	EventsHTTPPort int    `arg:"etcd_certs_events_http_port" for:"rotate" doc:"The port of C(--listen-client-http-urls) for etcd-events, if it has that flag."`
	HoldDir        string `arg:"keelson_hold_dir"`
}

func (s restartSettings) limit() time.Duration { return time.Duration(s.Timeout) * time.Second }

// restartPlan is a message for everyone: each host's settings for a rotation.
type restartPlan struct{ Hosts map[string]restartSettings }

// holdNotice is a message for each host that has a record of the run's hold.
type holdNotice struct{ Dir string }

// use makes a change under the hold. A worker, and an ordinary run, have no notice.
func (n *holdNotice) use(run *operation.Run, limit time.Duration, change func() error) error {
	if n == nil {
		return change()
	}
	return hold.In(ansible.ExpandPath(n.Dir)).Use(run.Controller.Run, limit, change)
}

var prepareRotation = operation.Define(
	operation.Spec{Name: "etcd_certs.prepare_rotation", Place: operation.OnController, Order: operation.Begins},
	runPrepareRotation)

type prepareRotationRequest struct {
	prepareRequest
	Restarts  map[string]restartSettings  `from:"variables" of:"etcd,control_plane,batch"`
	Addresses map[string]endpoints.Inputs `from:"known endpoints" of:"etcd"`
}

func runPrepareRotation(run *operation.Run, r *prepareRotationRequest) (prepareReply, error) {
	run.Send(operation.Everyone, restartPlan{r.Restarts})
	run.Send(operation.Everyone, watch{Ports: r.clientPorts()})
	for _, host := range slices.Concat(r.Inventory.Etcd, r.Inventory.ControlPlane) {
		run.Send(host, holdNotice{r.Restarts[host].HoldDir})
	}
	return runPrepare(run, &r.prepareRequest)
}

// rotationStep tells the role what follows the files of a stage.
type rotationStep struct {
	RestartsMembers bool   `json:"restarts_members"`
	ClientRestarts  []turn `json:"client_restarts"`
	Parts           []part `json:"parts"` // the rest of the rotation

	resumed, restartsWorkers bool
}

// part is a file of the role's tasks. A skipped task still prints three lines, so only those with work are listed.
type part struct {
	File  string `json:"file"`
	Stage string `json:"stage"`
	Title string `json:"title"`
}

// rotationStart is a message for everyone: what the run set out to do.
type rotationStart struct {
	Resumed bool
	Stages  []string
	Plan    []string // a line for each
}

func titleOf(stage etcdcerts.Stage) string {
	return fmt.Sprintf("stage %d of %d, %s", int(stage), int(etcdcerts.Finish), stage)
}

func (r *planRequest) planRotation(run *operation.Run, p *etcdcerts.Plan, goal etcdcerts.Stage) (*rotationStep, error) {
	if err := p.Failure(p.FailedHosts()...); err != nil {
		return nil, err
	}
	if r.Restarts == nil {
		return nil, fmt.Errorf("the stage %q can be planned only by the role's entry point rotate", goal)
	}
	stage := max(p.Stage, goal)
	step := &rotationStep{
		RestartsMembers: stage.Rule().RestartsMembers, ClientRestarts: []turn{}, Parts: []part{},
		resumed: p.Stage != etcdcerts.Steady,
	}
	if err := r.tellMembers(run, step); err != nil {
		return nil, err
	}
	if stage.Rule().RestartsClients {
		if err := r.tellClients(run, step); err != nil {
			return nil, err
		}
	}
	if goal == etcdcerts.Trust { // only a run's first plan has this goal
		r.setOut(run, stage, step)
		if stage < etcdcerts.Drop {
			r.warnOfHolders(run)
		}
	}
	return step, nil
}

func (r *planRequest) setOut(run *operation.Run, first etcdcerts.Stage, step *rotationStep) {
	start := rotationStart{Resumed: step.resumed}
	for stage := first; stage <= etcdcerts.Finish; stage++ {
		start.Stages, start.Plan = append(start.Stages, stage.String()), append(start.Plan, r.describeStage(stage.Rule()))
		add := func(file string, isNeeded bool) {
			if isNeeded && !run.Check {
				step.Parts = append(step.Parts, part{file, stage.String(), titleOf(stage)})
			}
		}
		add("rotate_apply.yml", stage == first) // it has been planned already
		add("inspect_outside.yml", stage > first && len(r.Job.Outside) > 0)
		add("rotate_stage.yml", stage > first)
		add("rotate_workers.yml", stage.Rule().RestartsClients && step.restartsWorkers)
	}
	run.Send(operation.Everyone, start)
}

func (r *planRequest) describeStage(rule etcdcerts.StageRule) string {
	line := rule.Name + ": " + strings.NewReplacer(
		"{hosts}", strconv.Itoa(len(r.Findings)),
		"{certificates}", strconv.Itoa(2*len(r.Job.Members)+len(r.Job.Clients)),
	).Replace(rule.Description)
	if rule.RestartsMembers {
		line += "; restart etcd on " + strings.Join(r.Job.Members, ", ") + ", one at a time"
		if r.Restarts.Hosts[r.Job.Members[0]].HasEvents {
			line += ", and etcd-events with it"
		}
	}
	if rule.RestartsClients {
		line += "; restart the clients"
	}
	return line
}

func (r *planRequest) tellMembers(run *operation.Run, step *rotationStep) error {
	var main, events rolling.Roster
	addresses := r.addresses()
	for _, host := range r.Job.Members {
		mainURL, eventsURL, err := addresses.EtcdClientURLs(host)
		if err != nil {
			return err
		}
		names, _ := addresses.EtcdNames(host) // the URLs have shown that its address is known
		names = append(names, host)
		main = append(main, rolling.Member{Name: host, ClientURL: mainURL, Addresses: names})
		events = append(events, rolling.Member{Name: host, ClientURL: eventsURL, Addresses: names})
	}
	first := r.Restarts.Hosts[r.Job.Members[0]]
	for _, host := range r.Job.Members {
		own := r.Restarts.Hosts[host]
		order := memberRestart{Resumed: step.resumed, Limit: own.limit()}
		order.Units = []unit{{"etcd", rolePrefix, own.Command, main, first.HTTPPort}}
		if first.HasEvents {
			order.Units = append(order.Units,
				unit{"etcd-events", rolePrefix + "events_", own.EventsCommand, events, first.EventsHTTPPort})
		}
		run.Send(host, order)
	}
	return nil
}

// tellClients restarts the control plane and any other API server in turn, and then the workers together.
func (r *planRequest) tellClients(run *operation.Run, step *rotationStep) error {
	others := operation.Without(slices.Sorted(maps.Keys(r.Findings)), r.Inventory.ControlPlane)
	for _, host := range slices.Concat(r.Inventory.ControlPlane, others) {
		server, own := r.Findings[host].APIServer, r.Restarts.Hosts[host]
		if server == nil && (own.ClientCommand == "" || !slices.Contains(r.Job.Clients, host)) {
			continue
		}
		if own.ClientCommand == "" {
			if err := checkRestartable(host, server, step); err != nil {
				return err
			}
		}
		order := clientRestart{Command: own.ClientCommand, Others: r.otherAPIServers(host), Limit: own.limit()}
		run.Send(host, order)
		itsTurn := turn{restartClientsName, host, "restart the clients on " + host}
		switch {
		case server != nil && !server.IsReady: // the others wait for it
			step.ClientRestarts = slices.Insert(step.ClientRestarts, 0, itsTurn)
		case server != nil || slices.Contains(r.Inventory.ControlPlane, host) || slices.Contains(r.Job.Outside, host):
			step.ClientRestarts = append(step.ClientRestarts, itsTurn)
		default:
			step.restartsWorkers = true
			run.Send(host, isWorker{})
		}
	}
	return nil
}

func checkRestartable(host string, server *apiServer, step *rotationStep) error {
	problem := server.Problem
	if problem == "" && !server.IsReady && !step.resumed {
		problem = server.ReadyURL + " does not say that it is ready"
	}
	if problem == "" {
		return nil
	}
	return fmt.Errorf("%s runs kube-apiserver, which loses etcd unless it is restarted during a rotation, and %s: "+
		"mend that, or set etcd_certs_client_restart_command", host, problem)
}

// otherAPIServers leaves out any that has this host's own URL, as they all do where they are probed on loopback.
func (r *planRequest) otherAPIServers(host string) (readyURLs []string) {
	own := r.Findings[host].APIServer
	for _, found := range r.Findings {
		if other := found.APIServer; own != nil && other != nil && other.ReadyURL != "" && other.ReadyURL != own.ReadyURL {
			readyURLs = append(readyURLs, other.ReadyURL)
		}
	}
	return readyURLs
}
