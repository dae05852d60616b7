package status

import (
	"cmp"
	"slices"
	"strings"

	"keelson/internal/base/process"
	"keelson/internal/engine/match"
	"keelson/internal/engine/survey"
	"keelson/internal/system/kube"
)

// api returns what the first API server that answered said, or nil.
func (j *judge) api() *API {
	for _, name := range j.answered(j.ControlPlane) {
		if api := j.Hosts[name].API; api != nil && api.Failure == "" {
			return api
		}
	}
	return nil
}

// signsOf is for any host of the inventory, asked or not.
func (j *judge) signsOf(name, unit string) match.Signs {
	host := cmp.Or(j.Hosts[name], &Inspection{})
	signs := host.ForMatch(unit, j.NodeNames[name])
	signs.Name = name
	for _, address := range host.SetUpFor {
		signs.Addresses = append(signs.Addresses, address)
	}
	return signs
}

func (j *judge) lacksNode(name string) bool { return j.api() != nil && j.nodes[name] == nil }

func (j *judge) matchNodes() {
	var hosts []match.Signs
	for _, name := range j.Nodes {
		hosts = append(hosts, j.signsOf(name, survey.MainEtcd))
	}
	j.nodes, j.leftOver = match.Nodes(hosts, cmp.Or(j.api(), &API{}).Nodes)
	for _, host := range hosts {
		if host.Node == "" && j.nodes[host.Name] == nil && !j.hasAnswered(host.Name) {
			j.nameless, j.leftOver = append(j.nameless, host.Name), nil // any Node may be this host's
		}
	}
}

func (j *judge) judgeNodes() {
	if j.api() == nil {
		j.summarise("Nodes", "not known, and nor are the ConfigMaps, since no API server answered")
		return
	}
	ready := 0
	for _, name := range j.Nodes {
		host, node := j.Hosts[name], j.nodes[name]
		switch isReady, why := node.Readiness(); {
		case slices.Contains(j.nameless, name):
		case node == nil && j.isLost(name):
			j.find(name, NodeMissing, join(name).advised("Take it out of the inventory, or bring it back and run"),
				"the cluster has no Node for it")
		case node == nil:
			j.find(name, NodeMissing, join(name), "the cluster has no Node for it")
		case j.hasAnswered(name) && host.Node.Name == "" && host.Problem() == "":
			j.find(name, NodeMissing, join(name), "its kubelet has no certificate for the Node %s", node.Metadata.Name)
		case !isReady:
			j.find(name, NodeNotReady, j.orLeave(name, unitLog("kubelet")), "its Node is not Ready (%s)", oneLine(why))
		default:
			ready++
		}
		if node != nil && j.hasAnswered(name) {
			j.judgeMarks(name, host.Marks, node)
		}
	}
	j.summarise("Nodes", "%d of %d Ready%s", ready, len(j.Nodes), j.judgeCordons())
	if len(j.nameless) > 0 {
		j.summarise("", "none is called left over, since only these hosts know their Nodes' names: %s",
			strings.Join(j.nameless, ", "))
	}
	for _, node := range j.leftOver {
		name := node.Metadata.Name
		mend := leave(name).advised("Put it back into the inventory, or run")
		if isReady, _ := node.Readiness(); !isReady {
			mend = leaveDead(name).advised("Put it back into the inventory or, if it is off for good, run")
		}
		j.find(name, NodeLeftOver, mend, "the cluster has this Node, and the inventory has no host for it")
	}
}

func (j *judge) judgeMarks(name string, wanted WantedMarks, node *kube.Node) {
	missing := wanted.Kept.MissingFrom(node).Describe()
	if slices.Contains(j.ControlPlane, name) && !node.IsControlPlane() {
		missing = append(missing, "label "+kube.ControlPlaneRole)
	}
	if len(missing) > 0 {
		j.find(name, NodeLacksMark, join(name), "its Node lacks the %s", strings.Join(missing, ", the "))
	}
	taints := kube.Marks{Taints: wanted.AtJoin}.MissingFrom(node)
	if taints.IsEmpty() {
		return
	}
	command := "kubectl taint --overwrite node " + process.Quote(node.Metadata.Name)
	for _, taint := range taints.Taints {
		command += " " + process.Quote(taint.String())
	}
	j.find(name, NodeLacksMark, Mend{"If any pod may run there, put the host in kube_node. If not, run", command},
		"its Node lacks the %s", strings.Join(taints.Describe(), ", the "))
}

// judgeCordons returns a clause for the summary. A cordon is the user's own doing, until it leaves pods no Node.
func (j *judge) judgeCordons() string {
	var cordoned []string
	hasRoom := false
	for _, node := range j.api().Nodes {
		isReady, _ := node.Readiness()
		repels := slices.ContainsFunc(node.Spec.Taints, func(t kube.Taint) bool { return t.Effect != "PreferNoSchedule" })
		if hasRoom = hasRoom || isReady && !repels && !node.Spec.Unschedulable; node.Spec.Unschedulable {
			cordoned = append(cordoned, process.Quote(node.Metadata.Name))
		}
	}
	if cordoned == nil {
		return ""
	}
	if !hasRoom {
		mend := Mend{"When the work there is done, run", "kubectl uncordon " + strings.Join(cordoned, " ")}
		j.find(wholeCluster, NothingSchedulable, mend, "no Node is left to schedule on, with %s cordoned",
			strings.Join(cordoned, ", "))
	}
	return "; " + count(len(cordoned), "Node") + " cordoned"
}
