package etcdcerts

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
)

func (r *rotationRequest) clientPorts() (ports []int) {
	cluster := endpoints.Cluster{Rules: endpoints.Current, Groups: r.Inventory.Groups(), Hosts: r.Addresses}
	for _, member := range r.Inventory.Etcd {
		main, events, err := cluster.EtcdClientURLs(member)
		if err != nil { // only the host knows its address, so no URL was given, and the ports are the usual ones
			main, events = "https://:2379", "https://:2383"
		}
		links := []string{main}
		if r.Restarts[member].HasEvents {
			links = append(links, events)
		}
		for _, link := range links {
			if address, err := url.Parse(link); err == nil {
				port, _ := strconv.Atoi(address.Port())
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// warnOfHolders foretells, also under --check, at which clients the rotation will stop.
func (r stagePlanner) warnOfHolders(run *operation.Run) {
	for _, listed := range r.Job.Policy.Clients {
		if listed.Host == "" {
			run.Warnf("The client %s has no host, and etcd refuses its pair once the rotation ends. Give it ca.pem and the "+
				"new %s with its key, from any member", listed.Name, etcdcerts.ClientFile(listed.Name))
		}
	}
	var unattended []string
	for _, host := range slices.Sorted(maps.Keys(r.Findings)) {
		found := r.Findings[host]
		if r.restarts[host].ClientCommand != "" && slices.Contains(r.Job.Clients, host) {
			continue
		}
		for _, holder := range found.Usage.Holders {
			follows := slices.ContainsFunc(found.Followers, func(f etcdcerts.Follower) bool { return f.Path == holder.Dir })
			if !follows && (found.APIServer == nil || holder.Process.Name != "kube-apiserver") {
				unattended = append(unattended, holder.String()+" on "+host)
			}
		}
	}
	if len(unattended) > 0 {
		run.Warnf("Nothing renews or restarts these clients of etcd: %s. The rotation stops before each stage that would "+
			"cut one off, until you have. Or set etcd_certs_client_restart_command", strings.Join(unattended, ", "))
	}
}
