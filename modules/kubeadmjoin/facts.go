package kubeadmjoin

import (
	"encoding/json"
	"maps"
	"slices"

	"keelson/internal/engine/operation"
	"keelson/modules/endpointfacts"
)

// The role sets the endpoint facts, and a host with no address in the inventory must be asked for it. So that this
// costs no session of its own, the inspection works the facts out, and they become variables only afterwards.

const (
	inspectName           = "kubeadm_join.inspect"
	publishAndInspectName = "kubeadm_join.publish_and_inspect"
)

type publishKnownRequest struct {
	endpointfacts.BatchRequest
	UsesFacts bool `from:"facts used" by:"kubeadm_join.inspect" of:"batch"`
}

type publishKnownReply struct {
	FactsFirst bool   `json:"facts_first"` // the role endpoint_facts has to run before the inspection
	Inspection string `json:"inspection"`  // the operation that inspects
}

// publishKnown decides whether the facts can wait. If so, it publishes those that it can work out already,
// since a host that turns out to be down must have them too. A loss here is a variable that could not be read.
func publishKnown(run *operation.Run, r *publishKnownRequest) (publishKnownReply, error) {
	if run.Loss != "" || r.UsesFacts {
		return publishKnownReply{FactsFirst: true, Inspection: inspectName}, nil
	}
	r.PublishKnown(run)
	return publishKnownReply{Inspection: publishAndInspectName}, nil
}

// inspected is a message: the host's own task has published its facts.
type inspected bool

type publishAndInspectRequest struct {
	endpointfacts.HostRequest
	Own struct {
		nodeSettings
		HasAPIPort bool `arg:"kubeadm_join_api_port is set"`
	} `from:"variables" of:"target"`
}

func (m machines) publishAndInspect(run *operation.Run, r *publishAndInspectRequest) (inspectReply, error) {
	facts, err := r.Publish(run)
	if err != nil {
		return inspectReply{}, err
	}
	run.Send(run.Host, inspected(true))
	own := r.Own.nodeSettings
	own.DiscoveryAddress, own.Endpoint = facts.DiscoveryAddress, facts.Endpoint
	own.Cluster, _ = json.Marshal(facts.Cluster) // it is only texts
	// This is the one fact that defaults/main.yml reads.
	if given := r.Hosts[run.Host].Variables; !r.Own.HasAPIPort && given.Port == nil && given.Balancer == nil {
		own.APIPort = facts.AccessPort
	}
	return m.inspect(run, &inspectRequest{r.Inventory, own})
}

// publications is part of the request of the operation that follows the inspection.
type publications struct {
	Published map[string]endpointfacts.Explanation `from:"all mail"`
	Inspected map[string]inspected                 `from:"all mail"`
}

// waitingFacts lists the hosts whose facts have yet to become variables.
type waitingFacts struct {
	Inspected   []string `json:"inspected"`
	Uninspected []string `json:"uninspected"` // down, failed, or left out by a "when"
}

func (p publications) waiting() waitingFacts {
	done := append([]string{}, slices.Sorted(maps.Keys(p.Inspected))...)
	return waitingFacts{done, operation.Without(slices.Sorted(maps.Keys(p.Published)), done)}
}
