package status

import (
	"net"
	"slices"
	"strings"

	"keelson/internal/engine/match"
)

// judgeWayToAPI is for a worker. A control-plane host has an API server of its own.
func (j *judge) judgeWayToAPI(name string, host *Inspection) {
	kubelet := host.Pointers.Kubelet
	address := match.HostOf(kubelet.Server)
	switch {
	case host.Pointers.Proxy != "":
		j.judgeUpstreams(name, host.Pointers)
		if match.IsLoopback(address) && kubelet.IsSilent {
			j.find(name, ProxyDown, podLog("*proxy"), "its kubelet gets no answer through its local proxy, at %s",
				kubelet.Server)
		}
	case match.IsLoopback(address) && kubelet.IsSilent:
		j.find(name, ProxyDown, join(name), "its kubelet looks for a local proxy at %s, and it has none", kubelet.Server)
		return
	}
	owner := j.hostAt(j.ControlPlane, address)
	if owner != "" && host.Addresses.WantsLocalProxy && len(j.ControlPlane) > 1 {
		mend := join(name).advised("If no worker has a local proxy, have your installer give one a proxy, or set " +
			"loadbalancer_apiserver. Then run")
		j.find(name, TiedToOneHost, mend, "its kubelet reaches the API only through %s, and not through the local proxy "+
			"that the inventory asks for", owner)
	}
}

// judgeUpstreams wants every API server that is ready among the upstreams, and nothing that the inventory lacks.
func (j *judge) judgeUpstreams(name string, own Pointers) {
	isPlaced := !slices.ContainsFunc(j.ControlPlane, func(plane string) bool { return len(j.addressesOf(plane)) == 0 })
	var named, strangers, cutOff, lacking []string
	for _, upstream := range own.Upstreams {
		shown := strings.TrimPrefix(upstream.Server, "https://")
		address, _, _ := net.SplitHostPort(shown)
		switch owner := j.hostAt(j.ControlPlane, address); {
		case owner != "":
			// An API server that is down is a finding of its own.
			if named = append(named, owner); upstream.IsSilent && j.hasAnswered(owner) && j.Hosts[owner].IsReady {
				cutOff = append(cutOff, shown)
			}
		case isPlaced || upstream.IsSilent:
			strangers = append(strangers, shown)
		}
	}
	for _, plane := range j.answered(j.ControlPlane) {
		if j.Hosts[plane].IsReady && !slices.Contains(named, plane) {
			lacking = append(lacking, plane)
		}
	}
	if faults := listFaults("control-plane host", strangers, lacking); faults != "" {
		j.find(name, StaleProxy, playbook("kubeadm_endpoints"), "its local proxy, in %s, %s", own.Proxy, faults)
	}
	if len(cutOff) > 0 {
		j.find(name, StaleProxy, checkAgain("Correct the port, or open the way"),
			"it does not reach %s, which its local proxy has in %s, though that host's API server is ready",
			strings.Join(cutOff, ", "), own.Proxy)
	}
}
