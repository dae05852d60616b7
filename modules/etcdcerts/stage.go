package etcdcerts

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/etcdcerts"
	"keelson/internal/system/etcd/rolling"
	"keelson/modules/etcdcerts/onhost"
)

type stageOrder struct {
	Goal     etcdcerts.Stage
	Restarts map[string]restartSettings
	MarkedCA *string
}

// stagePlan says which hosts a stage goes to. What each is to do there is in its messages.
type stagePlan struct {
	Stage                  etcdcerts.Stage
	IsResumed              bool
	IsOver                 bool
	OldCA                  string
	Issuing                []turn
	Installing             []string
	ClientsInTurn, Workers []string
	Limits                 map[string]time.Duration // of their restarts
	Expiry                 string
	Outlook                []string // a line for this stage, and for each after it
}

type stagePlanner struct {
	*planRequest
	restarts map[string]restartSettings
}

var planStage = runner.NewAction(
	operation.Spec{Name: "etcd_certs.plan_stage", Place: operation.OnController}, runner.Looks,
	func(w *runner.Work, r *planRequest, order stageOrder) (stagePlan, error) {
		return stagePlanner{r, order.Restarts}.plan(w.Run, order.Goal, order.MarkedCA)
	})

func (r stagePlanner) plan(run *operation.Run, goal etcdcerts.Stage, markedCA *string) (stagePlan, error) {
	planned, err := r.makePlan(run, goal, markedCA)
	if errors.Is(err, etcdcerts.ErrRotated) {
		return stagePlan{IsOver: true}, nil
	} else if err == nil {
		err = planned.Failure(planned.FailedHosts()...)
	}
	if err != nil {
		return stagePlan{}, err
	}
	step := stagePlan{
		Stage: max(planned.Stage, goal), IsResumed: planned.Stage != etcdcerts.Steady, OldCA: planned.OldCA,
		Limits: map[string]time.Duration{}, Expiry: planned.Expiry.UTC().Format(time.RFC3339),
	}
	if err = r.tellMembers(run, &step); err == nil && step.Stage.Rule().RestartsClients {
		err = r.tellClients(run, &step)
	}
	if err != nil {
		return stagePlan{}, err
	}
	if goal == etcdcerts.Trust && step.Stage < etcdcerts.Drop { // only a run's first plan has this goal
		r.warnOfHolders(run)
	}
	for stage := step.Stage; stage <= etcdcerts.Finish; stage++ {
		step.Outlook = append(step.Outlook, r.describeStage(stage.Rule()))
	}
	step.Issuing = r.tell(run, planned).Issuing
	for _, host := range slices.Sorted(maps.Keys(planned.Changes)) {
		if len(planned.Changes[host]) > 0 {
			step.Installing = append(step.Installing, host)
		}
	}
	return step, nil
}

func (r stagePlanner) describeStage(rule etcdcerts.StageRule) string {
	line := rule.Name + ": " + strings.NewReplacer(
		"{hosts}", strconv.Itoa(len(r.Findings)),
		"{certificates}", strconv.Itoa(2*len(r.Job.Members)+len(r.Job.Nodes)+len(r.Job.Policy.Clients)),
	).Replace(rule.Description)
	if rule.RestartsMembers {
		line += "; restart etcd on " + strings.Join(r.Job.Members, ", ") + ", one at a time"
		if r.restarts[r.Job.Members[0]].HasEvents {
			line += ", and etcd-events with it"
		}
	}
	if rule.RestartsClients {
		line += "; restart the clients"
	}
	return line
}

func (r stagePlanner) tellMembers(run *operation.Run, step *stagePlan) error {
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
	first := r.restarts[r.Job.Members[0]]
	for _, host := range r.Job.Members {
		own := r.restarts[host]
		order := memberRestart{Resumed: step.IsResumed, Limit: own.limit()}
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
func (r stagePlanner) tellClients(run *operation.Run, step *stagePlan) error {
	others := operation.Without(slices.Sorted(maps.Keys(r.Findings)), r.Inventory.ControlPlane)
	for _, host := range slices.Concat(r.Inventory.ControlPlane, others) {
		server, own := r.Findings[host].APIServer, r.restarts[host]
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
		step.Limits[host] = order.Limit
		switch {
		case server != nil && !server.IsReady: // the others wait for it
			step.ClientsInTurn = slices.Insert(step.ClientsInTurn, 0, host)
		case server != nil || slices.Contains(r.Inventory.ControlPlane, host) || slices.Contains(r.Job.Outside, host):
			step.ClientsInTurn = append(step.ClientsInTurn, host)
		default:
			step.Workers = append(step.Workers, host)
		}
	}
	return nil
}

func checkRestartable(host string, server *onhost.APIServer, step *stagePlan) error {
	problem := server.Problem
	if problem == "" && !server.IsReady && !step.IsResumed {
		problem = server.ReadyURL + " does not say that it is ready"
	}
	if problem == "" {
		return nil
	}
	return fmt.Errorf("%s runs kube-apiserver, which loses etcd unless it is restarted during a rotation, and %s: "+
		"mend that, or set etcd_certs_client_restart_command", host, problem)
}

// otherAPIServers leaves out any that has this host's own URL, as they all do where they are probed on loopback.
func (r stagePlanner) otherAPIServers(host string) (readyURLs []string) {
	own := r.Findings[host].APIServer
	for _, found := range r.Findings {
		if other := found.APIServer; own != nil && other != nil && other.ReadyURL != "" && other.ReadyURL != own.ReadyURL {
			readyURLs = append(readyURLs, other.ReadyURL)
		}
	}
	return readyURLs
}
