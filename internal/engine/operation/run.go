package operation

import (
	"errors"
	"reflect"
	"slices"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
)

// Everyone is the address of a message that any host's operation gets.
const Everyone = ""

// Run is one run of one operation.
type Run struct {
	*ansible.Task
	Envelope
	// Step is the runner's, and is set when the operation is a step of a job.
	Step any

	response Response
}

// Controller says which run of ansible-playbook this is.
type Controller struct {
	Run     string `json:"run"` // the same in all its plays, and in no other run
	User    string `json:"user"`
	Machine string `json:"machine"`
	PID     int    `json:"pid"`
}

type message struct {
	Topic string `json:"topic"`
	Host  string `json:"host"`
	Body  any    `json:"body"`
}

// Send files a message under a host, in place of any earlier one of that type. A secret in it must be sealed.
func (r *Run) Send(host string, body any) {
	r.response.Mail = append(r.response.Mail, message{topicOf(reflect.TypeOf(body)), host, body})
}

// Withdraw takes back a message of the same type as this one.
func (r *Run) Withdraw(host string, like any) {
	r.response.Mail = append(r.response.Mail, message{topicOf(reflect.TypeOf(like)), host, nil})
}

// Answer gives the result that a later operation will have on a host, which then does not run there.
// A nil result withdraws the answer.
func (r *Run) Answer(operationName, host string, result any) {
	r.response.Mail = append(r.response.Mail, message{"answer to " + operationName, host, result})
}

// UseFullBinary keeps the rest of the role from sending a host the small binary, which would not do for it.
func (r *Run) UseFullBinary(host string) {
	r.response.Mail = append(r.response.Mail, message{"full binary", host, true})
}

// RememberRoute keeps the target's default route for the rest of the play, so that it is asked only once.
func (r *Run) RememberRoute(route endpoints.Route) { r.response.Route = route }

// Publish has the plugin write a host's variables to the file that the lookup private_facts_file names.
func (r *Run) Publish(host string, variables any) {
	if r.response.Publish == nil {
		r.response.Publish = map[string]any{}
	}
	r.response.Publish[host] = variables
}

// statistic is what a set_stats task returns. An operation that returns it spares the role that task.
type statistic struct {
	Data      map[string]any `json:"data"`
	PerHost   bool           `json:"per_host"`
	Aggregate bool           `json:"aggregate"`
}

// SetStatistic publishes a custom statistic, which AWX keeps as an artifact of the job.
func (r *Run) SetStatistic(name string, value any) {
	r.response.Statistic = &statistic{Data: map[string]any{name: value}}
}

// AddToStatistic adds hosts to a custom statistic that is a list. Ansible joins the lists of all tasks.
func (r *Run) AddToStatistic(name string, hosts ...string) {
	r.response.Statistic = &statistic{Data: map[string]any{name: append([]string{}, hosts...)}, Aggregate: true}
}

// Refusal is an answer that fails the host's task.
type Refusal struct {
	Failed  bool   `json:"failed,omitempty"`
	Message string `json:"msg,omitempty"`
}

// Refuse returns the answer that fails a task with an error's text.
func Refuse(err error) Refusal { return Refusal{Failed: true, Message: ansible.Explain(err)} }

// Inventory lists the hosts in each part of the cluster, in inventory order, whatever --limit says.
type Inventory struct {
	Etcd           []string `json:"etcd"` // the control plane, where there is no such group
	ControlPlane   []string `json:"control_plane"`
	Node           []string `json:"node"`
	RouteReflector []string `json:"route_reflector"`
	Cluster        []string `json:"cluster"` // every Kubernetes host

	Batch []string `json:"batch"` // the play's hosts that have not failed, in this batch of "serial"
	Play  []string `json:"play"`  // those of all batches

	LegacyNames bool `json:"legacy_names"` // the groups have only kubespray's names of 2016
}

// Rest is what few operations need to know of the inventory.
type Rest struct {
	All          []string `json:"all"`    // every host, of the cluster or not
	Wanted       []string `json:"wanted"` // the play's hosts, with those that have failed
	HasEtcdGroup bool     `json:"has_etcd_group"`
}

// RequireEtcd refuses an inventory that has no member.
func (i Inventory) RequireEtcd() error {
	if len(i.Etcd) > 0 {
		return nil
	}
	return errors.New("the inventory has no etcd member: put hosts in the group etcd, " +
		"or name your group in keelson_etcd_group")
}

// RequireControlPlane refuses an inventory that has none.
func (i Inventory) RequireControlPlane() error {
	if len(i.ControlPlane) > 0 {
		return nil
	}
	return errors.New("the control-plane group is empty: put a host in kube_control_plane, " +
		"or name your group in keelson_control_plane_group")
}

// Groups returns the parts that the endpoint rules read.
func (i Inventory) Groups() endpoints.Groups {
	return endpoints.Groups{Etcd: i.Etcd, ControlPlane: i.ControlPlane, Cluster: i.Cluster}
}

// Without returns the hosts that are not among the others.
func Without(hosts, others []string) []string {
	excluded := map[string]bool{}
	for _, host := range others {
		excluded[host] = true
	}
	return slices.DeleteFunc(append([]string{}, hosts...), func(host string) bool { return excluded[host] })
}

// Distinct returns each host once, in the order of its first place.
func Distinct(lists ...[]string) (hosts []string) {
	seen := map[string]bool{}
	for _, host := range slices.Concat(lists...) {
		if !seen[host] {
			hosts, seen[host] = append(hosts, host), true
		}
	}
	return hosts
}
