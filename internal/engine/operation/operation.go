// Package operation is how a role talks to the binary. A role is a few tasks, and each names one operation:
//
//	keelson.kube.private_operation:
//	  name: etcd_certs.inspect
//
// An operation is a function from a request to a reply. The reply becomes the task's result. The tags of
// the request say where each field comes from, and the plugin private_operation.py fetches it:
//
//	type request struct {
//		Inventory operation.Inventory       `from:"inventory"`
//		Given     parameters                `from:"task"`                    // the task's other arguments
//		Own       settings                  `from:"variables" of:"target"`
//		Members   map[string]settings       `from:"variables" of:"etcd"`     // by host
//		Addresses map[string]endpoints.Inputs `from:"endpoints" of:"etcd,target"`
//		Order     order                     `from:"mail"`                    // the target's, or everyone's
//		Earlier   *refusal                  `from:"mail"`                    // nil when there is none
//		Findings  map[string]finding        `from:"all mail"`                // by host
//	}
//
// The target is the host that the task connects to. "of" lists parts of the [Inventory], or "target", or
// "target in PART". The structs settings and parameters have the tags of a module's arguments, so
// `arg:"etcd_certs_days"` reads that variable. A bool tagged `arg:"NAME is set"` tells whether the user set
// the variable NAME, without evaluating it. `from:"known endpoints"` is like "endpoints", but leaves out any
// host whose variables can be read only in a task of its own. `from:"known variables"` is like "variables",
// but one that refers to something undefined is only listed, under `arg:"unknown variables"`.
// A bool tagged `from:"facts used" by:"ROLE.VERB"`
// tells whether the variables which that operation reads may depend on an endpoint fact, on any host of "of".
//
// A message is any named type, and that name is its topic. [Run.Send] files one under a host, and it
// lives until the role's run ends. An operation that needs a message, in a field that is no pointer,
// does not run for a host that has none. That is how a host with nothing to do costs no SSH session.
package operation

import (
	"encoding/json"
	"errors"
	"reflect"

	"keelson/internal/base/ansible"
)

// Place is where an operation runs.
type Place string

const (
	// OnController needs no connection. Such an operation may return [ErrNeedsHost].
	OnController Place = "controller"
	// OnHost costs one SSH session to the target.
	OnHost Place = "host"
)

// Order is an operation's place in its role.
type Order string

const (
	// Follows is for most operations. They fail if the one that begins the role has not run.
	Follows Order = ""
	// Begins is for a role's first task, which has run_once. It empties the role's mailbox,
	// and refuses a strategy under which the hosts do not move in step.
	Begins Order = "begins"
	// StandsAlone is for a role in which no host depends on another's task.
	StandsAlone Order = "stands alone"
)

// ErrNeedsHost asks for the same operation to run again, on the target.
var ErrNeedsHost = errors.New("the operation needs its host")

// Spec declares an operation.
type Spec struct {
	Name  string // ROLE.VERB
	Place Place
	Order Order
	// HandlesLoss runs the operation on the controller, with [Run.Loss] set, when the target cannot be reached.
	// Otherwise Ansible takes the host for unreachable, and skips the role's "always" tasks.
	HandlesLoss bool
}

// Operation is one private task of a role, or one action of a job.
type Operation struct {
	Spec
	Module  *ansible.Module // how the binary runs it
	request reflect.Type
	perform func(run *Run, request any) (any, error)
}

// Envelope is what the plugin sends.
type Envelope struct {
	Host       string          `arg:"host"`  // the target's inventory name
	Place      Place           `arg:"place"` // where this is running
	Loss       string          `arg:"loss"`  // why the target could not be reached; see [Spec.HandlesLoss]
	IsAhead    bool            `arg:"ahead"` // this is in check mode, in an earlier role's session: see look_ahead.py
	Controller Controller      `arg:"controller"`
	Given      json.RawMessage `arg:"given"`
	Fields     json.RawMessage `arg:"fields"`
}

// Response is what the plugin gets back.
type Response struct {
	Result    any            `json:"result,omitempty"`
	Mail      []message      `json:"mail,omitempty"`
	NeedsHost bool           `json:"needs_host,omitempty"`
	Route     any            `json:"route,omitempty"`
	Publish   map[string]any `json:"publish,omitempty"` // by host
	Statistic *statistic     `json:"ansible_stats,omitempty"`
}

// Define makes an operation. When perform returns an error the task fails, but its reply and mail still count.
func Define[Request, Reply any](spec Spec, perform func(*Run, *Request) (Reply, error)) *Operation {
	// Go compiles this function again for each operation, so it does no more than drop the types.
	return define(spec, reflect.TypeFor[Request](),
		func(run *Run, request any) (any, error) { return perform(run, request.(*Request)) })
}

func define(spec Spec, requestType reflect.Type, perform func(*Run, any) (any, error)) *Operation {
	operation := &Operation{Spec: spec, request: requestType, perform: perform}
	operation.Module = ansible.Define(ansible.Spec{Name: "private." + spec.Name},
		func(task *ansible.Task, sent *Envelope) (Response, error) {
			run := &Run{Task: task, Envelope: *sent}
			return run.Respond(operation.Perform(run))
		})
	return operation
}

// Perform runs the operation on the request that came with the run.
func (o *Operation) Perform(run *Run) (reply any, err error) {
	request, err := o.Decode(run.Task, run.Envelope)
	if err != nil && run.Loss == "" { // after a loss, the plugin may have been unable to fetch the fields
		return nil, err
	}
	return o.perform(run, request)
}

// Respond ends a run with a reply, or with the wish to be run again on the host.
func (r *Run) Respond(reply any, err error) (Response, error) {
	if !errors.Is(err, ErrNeedsHost) {
		r.response.Result = reply
		return r.response, err
	} else if r.Place == OnHost {
		return Response{}, errors.New("an operation has a bug: it is on its host already")
	}
	return Response{NeedsHost: true}, nil
}

// Reply is the reply of an operation that says only whether it changed something.
type Reply struct {
	Changed bool `json:"changed"`
}
