// Package operationtest runs a role's operations without Ansible, as the plugin private_operation.py would.
package operationtest

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
)

// Object is a JSON object.
type Object = map[string]any

// Play is an inventory, and the mailbox of a role.
type Play struct {
	T          testing.TB
	Inventory  operation.Inventory
	Rest       operation.Rest
	Controller operation.Controller
	Check      bool
	UsesFacts  bool // some variable is a template that mentions an endpoint fact

	Defaults  Object            // the role's; they do not count as set
	Variables map[string]Object // by host; those under "all" are every host's
	Endpoints map[string]Object // by host, as endpoints.Inputs
	Lost      map[string]bool   // the hosts that cannot be reached
	Sessions  map[string]int    // how often each host was connected to
	Timeouts  int               // how often a lost host was waited for

	// BeforeStep gets the label of each step of a job, and returns false to have the run killed there. It may be nil.
	BeforeStep func(label string) bool

	mail     map[string]Object // by topic and host
	holdDirs string
}

// NewPlay returns a play of all the inventory's hosts, unless the inventory names a batch.
func NewPlay(t testing.TB, inventory operation.Inventory) *Play {
	if inventory.Batch == nil {
		inventory.Batch = append(operation.Without(inventory.Etcd, inventory.Cluster), inventory.Cluster...)
	}
	if inventory.Play == nil {
		inventory.Play = inventory.Batch
	}
	return &Play{
		T: t, Inventory: inventory,
		Controller: operation.Controller{Run: "run1", User: "tester", Machine: "controller", PID: os.Getpid()},
		Defaults:   Object{}, Variables: map[string]Object{"all": {}}, Endpoints: map[string]Object{},
		Lost: map[string]bool{}, Sessions: map[string]int{}, mail: map[string]Object{}, holdDirs: t.TempDir(),
	}
}

// Result is a task's result.
type Result Object

// Failure returns the message of a task that failed, and otherwise the empty string.
func (r Result) Failure() string {
	if r["failed"] != true {
		return ""
	}
	return r["msg"].(string)
}

// Strings returns a list in the result, such as "warnings".
func (r Result) Strings(key string) []string {
	items, _ := r[key].([]any)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.(string)
	}
	return texts
}

// Run runs an operation for a target, with the task's other arguments.
func (p *Play) Run(op *operation.Operation, target string, given Object) Result {
	if op.Order == operation.Begins {
		clear(p.mail)
	}
	if answer := p.answer(op, target); answer != nil {
		return answer
	}
	return p.file(p.deliver(op.Module, op, target, op.HandlesLoss, Object{"given": merged(given)}))
}

func (p *Play) answer(op *operation.Operation, target string) Object {
	isLacking := func(topic string) bool { return p.message(topic, target) == nil }
	answer, _ := p.message("answer to "+op.Name, target).(Object)
	if answer == nil && slices.ContainsFunc(op.Declaration().Needs, isLacking) {
		return Object{"changed": false}
	}
	return answer
}

func (p *Play) fetch(op *operation.Operation, target string) Object {
	fields := Object{}
	for _, field := range op.Declaration().Fields {
		switch field.From {
		case "inventory":
			fields[field.Name] = p.Inventory
		case "rest of inventory":
			fields[field.Name] = p.Rest
		case "mail":
			fields[field.Name] = p.message(field.Topic, target)
		case "all mail":
			fields[field.Name] = merged(p.mail[field.Topic])
		case "facts used":
			fields[field.Name] = p.UsesFacts
		case "endpoints", "known endpoints":
			fields[field.Name] = p.byHost(field.Of, target, func(host string) Object { return merged(p.Endpoints[host]) })
		default:
			read := func(host string) Object { return p.read(host, field.Values, field.Presences) }
			fields[field.Name] = p.byHost(field.Of, target, read)
		}
	}
	return fields
}

func (p *Play) deliver(module *ansible.Module, op *operation.Operation, target string, handlesLoss bool, sent Object,
) Object {
	envelope := merged(Object{
		"host": target, "controller": p.Controller, "fields": p.fetch(op, target),
		"_ansible_check_mode": p.Check, "_ansible_diff": true,
	}, sent)
	if op.Place == operation.OnController || sent["answer"] != nil || sent["loss"] != nil {
		if reply := p.call(module, merged(envelope, Object{"place": "controller"})); reply["needs_host"] != true {
			return reply
		}
	}
	switch {
	case !p.Lost[target]:
		p.Sessions[target]++
		return p.call(module, merged(envelope, Object{"place": "host"}))
	case handlesLoss:
		p.Timeouts++
		return p.call(module, merged(envelope, Object{"place": "controller", "loss": "no route to host"}))
	}
	return Object{"unreachable": true}
}

func (p *Play) call(module *ansible.Module, envelope Object) (reply Object) {
	var input, output bytes.Buffer
	if err := json.NewEncoder(&input).Encode(envelope); err != nil {
		p.T.Fatal(err)
	}
	program := ansible.Program{Private: []*ansible.Module{module}, Stdin: &input, Stdout: &output}
	program.Main([]string{"keelson", module.Name, "-"})
	decoder := json.NewDecoder(&output)
	decoder.UseNumber() // a float would round an etcd member's ID
	if err := decoder.Decode(&reply); err != nil {
		p.T.Fatal(err)
	}
	return reply
}

func (p *Play) file(reply Object) Result {
	messages, _ := reply["mail"].([]any)
	for _, item := range messages {
		message := item.(Object)
		topic := message["topic"].(string)
		p.mail[topic] = merged(p.mail[topic], Object{message["host"].(string): message["body"]})
	}
	result, _ := reply["result"].(Object)
	delete(reply, "mail")
	delete(reply, "result")
	return merged(reply, result)
}

// Mail returns every message that has been filed, as JSON, for a test that looks for secrets.
func (p *Play) Mail() string {
	text, _ := json.Marshal(p.mail) // it was JSON before
	return string(text)
}

func (p *Play) message(topic, host string) any {
	if body, ok := p.mail[topic][host]; ok {
		return body
	}
	return p.mail[topic][operation.Everyone]
}

func (p *Play) read(host string, values, presences []string) Object {
	set, found := merged(p.Variables["all"], p.Variables[host]), Object{}
	all := merged(Object{"keelson_hold_dir": p.HoldDir(host)}, p.Defaults, set)
	for _, name := range values {
		found[name] = all[name]
	}
	for _, name := range presences {
		_, found[name+" is set"] = set[name]
	}
	return found
}

// HoldDir returns a host's keelson_hold_dir, whose default would be on this machine.
func (p *Play) HoldDir(host string) string { return filepath.Join(p.holdDirs, host) }

func (p *Play) byHost(selectors []string, target string, read func(host string) Object) Object {
	i := p.Inventory
	parts := map[string][]string{
		"etcd": i.Etcd, "control_plane": i.ControlPlane, "node": i.Node, "route_reflector": i.RouteReflector,
		"cluster": i.Cluster, "batch": i.Batch, "play": i.Play, "target": {target}, "clients": p.Rest.All,
	}
	found := Object{}
	for _, selector := range selectors {
		if part, ok := strings.CutPrefix(selector, "target in "); ok && slices.Contains(parts[part], target) {
			selector = "target"
		}
		for _, host := range parts[selector] {
			found[host] = read(host)
		}
	}
	return found
}

func merged(objects ...Object) Object {
	all := Object{}
	for _, object := range objects {
		maps.Copy(all, object)
	}
	return all
}
