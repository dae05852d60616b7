package endpointfacts

import (
	"errors"
	"maps"
	"slices"

	"keelson/internal/base/table"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
)

// Operations are in the order in which the role runs them. The last serves the module's plugin.
var Operations = []*operation.Operation{locate, publishAll, publish, explain, route}

var locate = DefineLocate("endpoint_facts.locate", operation.StandsAlone)

// DefineLocate returns the operation that finds the address of a member or a control-plane host, which every host
// needs. Only a host that does need it fails for its lack, so this warns.
func DefineLocate(name string, order operation.Order) *operation.Operation {
	spec := operation.Spec{Name: name, Place: operation.OnController, Order: order, HandlesLoss: true}
	return operation.Define(spec, runLocate)
}

type locateRequest struct {
	Inventory operation.Inventory         `from:"inventory"`
	Hosts     map[string]endpoints.Inputs `from:"endpoints" of:"target"`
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
func askingIfNeeded(run *operation.Run, hosts map[string]endpoints.Inputs, apply func() error) error {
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

// BatchRequest is what an operation needs to publish the facts of many hosts.
type BatchRequest struct {
	Inventory operation.Inventory         `from:"inventory"`
	Hosts     map[string]endpoints.Inputs `from:"endpoints" of:"etcd,control_plane"`
	Batch     map[string]endpoints.Inputs `from:"known endpoints" of:"batch"`
	Settings  map[string]Settings         `from:"variables" of:"batch"`
}

// Settings are the role's variables.
type Settings struct {
	Rules string `arg:"endpoint_facts_rules" default:"auto" choices:"auto,current,legacy" doc:"Which of kubespray's rules give the endpoints, those of today or those of 2016. C(auto) means C(legacy) for an inventory that has C(kube-master) and no C(kube_control_plane)."`
}

// known works out the facts of each host that need not be asked, and is not in error.
func (r *BatchRequest) known(task *operation.Run) map[string]result {
	maps.Copy(r.Hosts, r.Batch)
	results := map[string]result{}
	for host := range r.Batch {
		if computed, err := run(task.Task, argumentsFor(host, r.Settings[host], r.Hosts, r.Inventory)); err == nil {
			results[host] = computed
		}
	}
	return results
}

// PublishKnown publishes the facts that can be worked out with no session.
func (r *BatchRequest) PublishKnown(task *operation.Run) {
	for host, computed := range r.known(task) {
		announce(task, host, computed)
	}
}

type publishAllReply struct {
	IsComplete bool `json:"is_complete"`
}

func runPublishAll(task *operation.Run, r *BatchRequest) (publishAllReply, error) {
	if task.Loss != "" {
		return publishAllReply{}, nil
	}
	results := r.known(task)
	if len(results) < len(r.Inventory.Batch) {
		return publishAllReply{}, nil
	}
	for host, computed := range results {
		announce(task, host, computed)
	}
	return publishAllReply{IsComplete: true}, nil
}

func argumentsFor(host string, own Settings, hosts map[string]endpoints.Inputs, inventory operation.Inventory) *args {
	return &args{
		Rules: own.Rules, Host: host, Hosts: hosts, Groups: inventory.Groups(), LegacyNames: inventory.LegacyNames,
	}
}

// Explanation is a message: the host's facts are published, and this is where each came from.
type Explanation struct {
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
	task.Send(host, Explanation{computed.Explanation, summary{computed.Rules, facts.GlobalEndpoint, facts.ClientURLs}})
}

// publish works out one host's facts, for the role to set as variables.
var publish = operation.Define(operation.Spec{
	Name: "endpoint_facts.publish", Place: operation.OnController, Order: operation.StandsAlone,
}, runPublish)

// HostRequest is what an operation needs to publish the facts of its target.
type HostRequest struct {
	Inventory operation.Inventory         `from:"inventory"`
	Hosts     map[string]endpoints.Inputs `from:"endpoints" of:"etcd,control_plane,target"`
	Settings  Settings                    `from:"variables" of:"target"`
}

// Publish publishes the target's facts, and returns them. It may return [operation.ErrNeedsHost].
func (r *HostRequest) Publish(task *operation.Run) (*Facts, error) {
	var computed result
	err := askingIfNeeded(task, r.Hosts, func() (err error) {
		computed, err = run(task.Task, argumentsFor(task.Host, r.Settings, r.Hosts, r.Inventory))
		return err
	})
	if err == nil {
		announce(task, task.Host, computed)
	}
	return computed.Facts, err
}

func runPublish(task *operation.Run, r *HostRequest) (operation.Reply, error) {
	_, err := r.Publish(task)
	return operation.Reply{}, err
}

// explain lays the batch's explanations out as a table.
var explain = operation.Define(operation.Spec{
	Name: "endpoint_facts.explain", Place: operation.OnController, Order: operation.StandsAlone,
}, runExplain)

type explainRequest struct {
	Inventory    operation.Inventory    `from:"inventory"`
	Explanations map[string]Explanation `from:"all mail"`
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
