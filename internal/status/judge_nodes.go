package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"keelson/internal/kubeadm/certs"
)

// api returns what the first API server that answered said, or nil.
func (j *judge) api() *API {
	for _, name := range j.answered(j.ControlPlane) {
		if api := j.Hosts[name].API; api.Failure == "" {
			return api
		}
	}
	return nil
}

// nodeName takes the host's own word over the inventory's. It is empty when neither says.
func (j *judge) nodeName(name string) string {
	if host := j.Hosts[name]; host != nil {
		return cmp.Or(host.NodeName, j.NodeNames[name])
	}
	return j.NodeNames[name]
}

// node returns a host's Node, which has no name when there is none.
func (j *judge) node(name string) Node { return j.nodes[j.nodeName(name)] }

func (j *judge) lacksNode(name string) bool { return j.api() != nil && j.node(name).Name == "" }

func (j *judge) indexNodes() {
	j.nodes, j.nodeByAddress = map[string]Node{}, map[string]string{}
	for _, node := range cmp.Or(j.api(), &API{}).Nodes {
		j.nodes[node.Name] = node
		for _, address := range node.Addresses {
			j.nodeByAddress[address] = node.Name
		}
	}
	j.leftOver = maps.Clone(j.nodes)
	for _, name := range j.Nodes {
		delete(j.leftOver, j.nodeName(name))
	}
	if len(j.namelessHosts()) > 0 {
		clear(j.leftOver) // any of them may be such a host's
	}
}

// namelessHosts returns those that alone know the names of their Nodes, and did not answer.
func (j *judge) namelessHosts() []string {
	return slices.DeleteFunc(slices.Clone(j.Nodes), func(name string) bool {
		return j.nodeName(name) != "" || j.hasAnswered(name)
	})
}

func (j *judge) judgeAPIServers() {
	ready := 0
	for _, name := range j.answered(j.ControlPlane) {
		switch api := j.Hosts[name].API; {
		case api.NotSetUp && j.lacksNode(name): // that is the finding
		case api.NotSetUp:
			j.find(name, APIServerDown, join(name), "it has no manifest for kube-apiserver")
		case api.NotReady != "":
			j.find(name, APIServerDown, podLog(certs.APIServer), "its API server is not ready (%s)", api.NotReady)
		case api.Failure != "":
			ready++
			j.find(name, Unreadable, playbook("kubeadm_certs").advised("If a certificate is the cause, run"),
				"its API server cannot be asked with its admin.conf (%s)", api.Failure)
		default:
			ready++
		}
	}
	j.summarise("API servers", "%d of %d ready", ready, len(j.ControlPlane))
	if api := j.api(); api != nil {
		j.judgeNodes(api.Nodes)
	} else {
		j.summarise("Nodes", "not known, and nor are the ConfigMaps, since no API server answered")
	}
}

func (j *judge) judgeNodes(nodes []Node) {
	ready, nameless := 0, j.namelessHosts()
	for _, name := range j.Nodes {
		switch host, node := j.Hosts[name], j.node(name); {
		case slices.Contains(nameless, name):
		case node.Name == "" && j.isLost(name):
			j.find(name, NodeMissing, join(name).advised("Take it out of the inventory, or bring it back and run"),
				"the cluster has no Node for it")
		case node.Name == "":
			j.find(name, NodeMissing, join(name), "the cluster has no Node for it")
		case node.NotReady != "":
			j.find(name, NodeNotReady, j.orLeave(name, unitLog("kubelet")), "its Node is not Ready (%s)", node.NotReady)
		case j.hasAnswered(name) && host.NodeName == "" && len(host.Unreadable) == 0:
			j.find(name, NodeMissing, join(name), "its kubelet has no certificate for the Node %s", node.Name)
		default:
			ready++
		}
	}
	j.summarise("Nodes", "%d of %d Ready", ready, len(j.Nodes))
	if len(nameless) > 0 {
		j.summarise("", "none is called left over, since only these hosts know their Nodes' names: %s",
			strings.Join(nameless, ", "))
	}
	for _, node := range nodes {
		if _, isLeft := j.leftOver[node.Name]; !isLeft {
			continue
		}
		mend := leave(node.Name).advised("Put it back into the inventory, or run")
		if node.NotReady != "" {
			mend = leaveDead(node.Name).advised("Put it back into the inventory or, if it is off for good, run")
		}
		j.find(node.Name, NodeLeftOver, mend, "the cluster has this Node, and the inventory has no host for it")
	}
}
