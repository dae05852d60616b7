package endpointfacts

import (
	"errors"
	"maps"
	"slices"

	"keelson/internal/endpoints"
	"keelson/internal/operation"
	"keelson/internal/table"
)

// Operations are in the order in which the role runs them. The last serves the module's plugin.
var Operations = []*operation.Operation{locate, publishAll, publish, explain, route}

// locate makes sure that a member's or a control-plane host's address is known, since every host needs it.
// Only a host that does need it fails for its lack, so this warns.
var locate = operation.Define(operation.Spec{
	Name: "endpoint_facts.locate", Place: operation.OnController, Order: operation.StandsAlone, HandlesLoss: true,
}, runLocate)

type locateRequest struct {
	Inventory operation.Inventory       `from:"inventory"`
	Hosts     map[string]endpoints.Host `from:"endpoints" of:"target"`
}

func runLocate(run *operation.Run, r *locateRequest) (operation.Reply, error) {
	if run.Loss != "" {
		run.Warnf("%s could not be asked for its address: %s", run.Host, run.Loss)
		return operation.Reply{}, nil
	}
	cluster := endpoints.Cluster{Rules: endpoints.Current, Groups: r.Inventory.Groups(), Hosts: r.Hosts}
	err := askingIfNeeded(run, r.Hosts, func() error { return cluster.CheckAddress(run.Host) })
	if err != nil && !errors.Is(err, operation.ErrNeedsHost) {
		run.Warnf("%v", err)
		err = nil
	}
	return operation.Reply{}, err
}

// askingIfNeeded applies rules. If they need the target's default route, it goes there, and applies them again.
func askingIfNeeded(run *operation.Run, hosts map[string]endpoints.Host, apply func() error) error {
	err := apply()
	if unknown, ok := errors.AsType[*endpoints.UnknownAddressError](err); !ok || unknown.Host != run.Host {
		return err
	}
	if run.Place != operation.OnHost {
		return operation.ErrNeedsHost
	}
	own := hosts[run.Host]
	if own.Route, err = endpoints.DefaultRoute(); err != nil {
		return err
	}
	hosts[run.Host] = own
	run.RememberRoute(own.Route)
	return apply()
}

// publishAll works out the facts of the whole batch in one task, which spares Ansible a fork for each host.
// It gives up if any host has to be asked, or is in error. Then each host runs publish, and fails by itself.
var publishAll = operation.Define(operation.Spec{
	Name: "endpoint_facts.publish_all", Place: operation.OnController, Order: operation.StandsAlone, HandlesLoss: true,
}, runPublishAll)

type publishAllRequest struct {
	Inventory operation.Inventory       `from:"inventory"`
	Hosts     map[string]endpoints.Host `from:"endpoints" of:"etcd,control_plane"`
	Batch     map[string]endpoints.Host `from:"known endpoints" of:"batch"`
	Settings  map[string]settings       `from:"variables" of:"batch"`
}

type settings struct {
	Rules string `arg:"endpoint_facts_rules" default:"auto" choices:"auto,current,legacy"`
}

type publishAllReply struct {
	IsComplete bool `json:"is_complete"`
}

func runPublishAll(task *operation.Run, r *publishAllRequest) (publishAllReply, error) {
	if task.Loss != "" || len(r.Batch) < len(r.Inventory.Batch) {
		return publishAllReply{}, nil
	}
	maps.Copy(r.Hosts, r.Batch)
	results := map[string]result{}
	for _, host := range r.Inventory.Batch {
		var err error
		if results[host], err = run(task.Task, argumentsFor(host, r.Settings[host], r.Hosts, r.Inventory)); err != nil {
			return publishAllReply{}, nil //nolint:nilerr // the host's own task reports it
		}
	}
	for host, computed := range results {
		announce(task, host, computed)
	}
	return publishAllReply{IsComplete: true}, nil
}

func argumentsFor(host string, own settings, hosts map[string]endpoints.Host, inventory operation.Inventory) *args {
	return &args{
		Rules: own.Rules, Host: host, Hosts: hosts, Groups: inventory.Groups(), LegacyNames: inventory.LegacyNames,
	}
}

// explanation is a message: where each of a host's values came from.
type explanation struct {
	Reasons []endpoints.Reason
	Summary summary
}

// summary is the statistic endpoint_facts.
type summary struct {
	Rules      endpoints.Rules `json:"rules"`
	Endpoint   string          `json:"kube_apiserver_global_endpoint"`
	ClientURLs string          `json:"etcd_access_addresses"`
}

func announce(task *operation.Run, host string, computed result) {
	facts := computed.Facts
	task.Publish(host, facts)
	task.Send(host, explanation{computed.Explanation, summary{computed.Rules, facts.GlobalEndpoint, facts.ClientURLs}})
}

// publish works out one host's facts, for the role to set as variables.
var publish = operation.Define(operation.Spec{
	Name: "endpoint_facts.publish", Place: operation.OnController, Order: operation.StandsAlone,
}, runPublish)

type publishRequest struct {
	Inventory operation.Inventory       `from:"inventory"`
	Hosts     map[string]endpoints.Host `from:"endpoints" of:"etcd,control_plane,target"`
	Own       settings                  `from:"variables" of:"target"`
}

func runPublish(task *operation.Run, r *publishRequest) (operation.Reply, error) {
	var computed result
	err := askingIfNeeded(task, r.Hosts, func() (err error) {
		computed, err = run(task.Task, argumentsFor(task.Host, r.Own, r.Hosts, r.Inventory))
		return err
	})
	if err == nil {
		announce(task, task.Host, computed)
	}
	return operation.Reply{}, err
}

// explain lays the batch's explanations out as a table.
var explain = operation.Define(operation.Spec{
	Name: "endpoint_facts.explain", Place: operation.OnController, Order: operation.StandsAlone,
}, runExplain)

type explainRequest struct {
	Inventory    operation.Inventory    `from:"inventory"`
	Explanations map[string]explanation `from:"all mail"`
}

type explainReply struct {
	Table []string `json:"table"`
}

// runExplain leaves out the addresses that only repeat a host's main ones.
func runExplain(run *operation.Run, r *explainRequest) (explainReply, error) {
	run.SetStatistic("endpoint_facts", r.Explanations[run.Host].Summary)
	rows := [][]string{{"HOST", "FACT", "VALUE", "FROM"}}
	for _, host := range r.Inventory.Batch {
		reasons := r.Explanations[host].Reasons
		for i, reason := range reasons {
			repeats := slices.ContainsFunc(reasons[:i], func(earlier endpoints.Reason) bool {
				return earlier.Value == reason.Value && earlier.Source == reason.Source
			})
			if !repeats && reason.Fact != "first_kube_control_plane_address" {
				rows = append(rows, []string{host, reason.Fact, reason.Value, reason.Source})
			}
		}
	}
	return explainReply{table.Lines(rows)}, nil
}

// route asks a host for its default route.
var route = operation.Define(operation.Spec{
	Name: "endpoint_facts.route", Place: operation.OnHost, Order: operation.StandsAlone,
}, func(run *operation.Run, _ *struct{}) (operation.Reply, error) {
	found, err := endpoints.DefaultRoute()
	run.RememberRoute(found)
	return operation.Reply{}, err
})
