package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"keelson/internal/engine/match"
	"keelson/internal/engine/survey"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm/pointers"
)

func (j *judge) judgePointers() {
	before := len(j.report.Findings)
	for _, name := range j.answered(j.Nodes) {
		host := j.Hosts[name]
		if server := host.APIServer; server != nil {
			const its = "its API server's --"
			j.judgeEtcdList(name, StaleEtcdServers, its+pointers.ServersFlag, survey.MainEtcd, server.EtcdServers)
			j.judgeEtcdList(name, StaleEtcdServers, its+pointers.OverridesFlag, survey.EventsEtcd,
				server.Overrides.EventServers())
		}
		j.judgeServers(name, StaleKubeconfig, "the server", host.Pointers.Kubeconfigs)
		if !slices.Contains(j.ControlPlane, name) {
			j.judgeWayToAPI(name, host)
		}
	}
	scope := "--etcd-servers, the kubeconfigs and the proxies"
	if api := j.api(); api != nil && api.ConfigMaps.Failure != "" {
		j.find(wholeCluster, Unreadable, checkAgain("Mend that"), "%s", api.ConfigMaps.Failure)
	} else if api != nil {
		scope = "--etcd-servers, the ConfigMaps, the kubeconfigs and the proxies"
		stored, in := api.ConfigMaps.Stored, " in the ConfigMap kubeadm-config"
		j.judgeEtcdList(wholeCluster, StaleConfigMap, "etcd.external.endpoints"+in, survey.MainEtcd, stored.EtcdEndpoints)
		j.judgeEtcdList(wholeCluster, StaleConfigMap, "etcd-servers"+in, survey.MainEtcd, stored.EtcdServers)
		j.judgeEtcdList(wholeCluster, StaleConfigMap, "etcd-servers-overrides"+in, survey.EventsEtcd,
			stored.Overrides.EventServers())
		j.judgeServers(wholeCluster, StaleConfigMap, "the ConfigMaps' server", api.ConfigMaps.Servers)
		if api.ConfigMaps.LacksCA {
			j.find(wholeCluster, StaleConfigMap, playbook("kubeadm_endpoints"),
				"the ConfigMap cluster-info has another CA than the cluster, so no host can join")
		}
	}
	j.summarise("endpoints", "%s in %s", count(len(j.report.Findings)-before, "finding"), scope)
}

// hostAt returns the one of the hosts that has the address, or nothing.
func (j *judge) hostAt(hosts []string, address string) string {
	for _, name := range hosts {
		if j.addressesOf(name).Has(address) || strings.EqualFold(name, address) {
			return name
		}
	}
	return ""
}

// judgeEtcdList wants every healthy voter of the inventory's in a list, and nothing that the inventory lacks.
func (j *judge) judgeEtcdList(host string, kind Kind, place, cluster string, servers []string) {
	members := j.memberHosts()
	if len(members) == 0 || len(servers) == 0 {
		return
	}
	view := cmp.Or(j.bestView(cluster), &Etcd{})
	hostOf := j.hostsOf(*view)
	var named, strangers, lacking []string
	isLocal := j.isStacked() // a list that leads to this host's own member, or to a proxy, need not be whole
	for _, server := range servers {
		name := j.hostAt(members, kube.Host(server))
		for _, member := range view.Members {
			if slices.Contains(member.Listed.ClientURLs, server) {
				name = cmp.Or(hostOf[member.Listed.ID], name)
			}
		}
		switch {
		case name != "":
			named = append(named, name)
		case match.IsLoopback(kube.Host(server)):
			isLocal = true
		case !j.hasUnplacedMemberHost(hostOf):
			strangers = append(strangers, server)
		}
	}
	for _, member := range view.Members {
		if name := hostOf[member.Listed.ID]; name != "" && member.votes() && !isLocal && !slices.Contains(named, name) {
			lacking = append(lacking, name)
		}
	}
	slices.Sort(lacking)
	if faults := listFaults("member", strangers, lacking); faults != "" {
		j.find(host, kind, playbook("kubeadm_endpoints"), "%s %s", place, faults)
	}
}

// listFaults says what is wrong with a list of servers, or nothing.
func listFaults(wanted string, strangers, lacking []string) string {
	var faults []string
	if len(strangers) > 0 {
		faults = append(faults, "names what is no "+wanted+" in the inventory ("+strings.Join(strangers, ", ")+")")
	}
	if len(lacking) > 0 {
		faults = append(faults, "lacks "+strings.Join(lacking, ", "))
	}
	return strings.Join(faults, ", and ")
}

// judgeServers makes one finding of all the places that name one server.
func (j *judge) judgeServers(host string, kind Kind, what string, all []Pointer) {
	places := map[Pointer][]string{}
	for _, pointer := range all {
		place := pointer.Place
		pointer.Place = ""
		places[pointer] = append(places[pointer], place)
	}
	byServer := func(a, b Pointer) int { return cmp.Compare(a.Server, b.Server) }
	for _, pointer := range slices.SortedFunc(maps.Keys(places), byServer) {
		if why, mend := j.whyStale(pointer); why != "" {
			j.find(host, kind, mend, "%s %s, in %s, %s", what, pointer.Server, strings.Join(places[pointer], ", "), why)
		}
	}
}

func (j *judge) whyStale(pointer Pointer) (string, Mend) {
	address, repoint := kube.Host(pointer.Server), playbook("kubeadm_endpoints")
	owner := j.hostAt(j.ControlPlane, address)
	isThere := func(node *kube.Node) bool { return match.Names(node.Addresses()).Has(address) }
	stranger := slices.IndexFunc(j.leftOver, isThere)
	switch {
	case owner != "" && pointer.IsSilent && j.isLost(owner):
		return "is " + owner + ", which does not answer", j.orLeave(owner, repoint)
	case owner != "" || match.IsLoopback(address): // an API server that is down is a finding of its own
		return "", Mend{}
	case j.isBalancer(address) && pointer.IsSilent:
		return "is the load balancer, which does not answer", checkAgain("Mend the balancer")
	case j.isBalancer(address):
		return "", Mend{}
	case stranger >= 0:
		return "is the Node " + j.leftOver[stranger].Metadata.Name + ", which the inventory lacks", repoint
	case pointer.IsSilent:
		return "does not answer, and is no control-plane host that the inventory knows", repoint
	}
	return "", Mend{}
}

func (j *judge) isBalancer(address string) bool {
	return slices.ContainsFunc(j.ControlPlane, func(name string) bool {
		return j.Hosts[name] != nil && slices.Contains(j.Hosts[name].Addresses.Balancer, address)
	})
}
