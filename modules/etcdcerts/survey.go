package etcdcerts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/job/etcdcerts"
	"keelson/modules/etcdcerts/onhost"
)

// survey is the inventory with every finding. A plan and a report are both made from it.
type survey struct {
	Inventory operation.Inventory         `from:"inventory"`
	Job       job                         `from:"mail"`
	Findings  map[string]onhost.Finding   `from:"all mail"`
	Members   map[string]endpoints.Inputs `from:"endpoints" of:"etcd"`
}

// request turns the survey into the planner's input.
func (s *survey) request(run *operation.Run) (*etcdcerts.Request, error) {
	// A host that has failed since an earlier stage has left the batch, and its finding is stale.
	stale := operation.Without(slices.Collect(maps.Keys(s.Findings)), slices.Concat(s.Inventory.Batch, s.Job.Outside))
	maps.DeleteFunc(s.Findings, func(host string, found onhost.Finding) bool {
		return found.Silent || slices.Contains(stale, host)
	})
	request, err := s.Job.Policy.request(run.Task, rolePrefix)
	if err != nil {
		return nil, err
	}
	request.Nodes, request.ControlPlane, request.Known = s.Job.Nodes, s.Inventory.ControlPlane, s.Inventory.Cluster
	request.GivenCA, request.MayBeSliced = s.Job.GivenCA, s.Job.MayBeSliced
	addresses := s.addresses()
	for _, name := range s.Job.Members {
		names, err := addresses.EtcdNames(name)
		_, unaddressed := errors.AsType[*endpoints.UnknownAddressError](err)
		if err != nil && !unaddressed {
			return nil, err
		}
		request.Members = append(request.Members, etcdcerts.Member{Name: name, Names: names, Unaddressed: unaddressed})
	}
	return request, s.addHosts(request)
}

// addresses applies the endpoint rules, with the default route of each member that answered.
func (s *survey) addresses() endpoints.Cluster {
	hosts := maps.Clone(s.Members)
	for name, host := range hosts {
		if found, answered := s.Findings[name]; answered {
			host.Route.IPv4 = cmp.Or(host.Route.IPv4, found.Route.IPv4)
			host.Route.IPv6 = cmp.Or(host.Route.IPv6, found.Route.IPv6)
			host.Route.Asked = true
			hosts[name] = host
		}
	}
	return endpoints.Cluster{Rules: endpoints.Current, Groups: s.Inventory.Groups(), Hosts: hosts}
}

func (s *survey) addHosts(request *etcdcerts.Request) error {
	request.Hosts = map[string]*etcdcerts.Inspected{}
	owners := map[string]string{} // by directory
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Job.Members, s.Job.Clients)))) {
		found, answered := s.Findings[name]
		if !answered {
			request.Absent = append(request.Absent, name)
			continue
		}
		if twin, taken := owners[found.DirectoryID]; taken && found.DirectoryID != "" {
			return fmt.Errorf("%s and %s are one directory on one machine, and would undo each other's files: "+
				"give a machine one name, or each name its own etcd_certs_dir", twin, name)
		}
		owners[found.DirectoryID] = name
		request.Hosts[name] = &etcdcerts.Inspected{
			Inspection: found.Inspection, Usage: found.Usage, IsMember: s.Job.isMember(name), Force: found.Force,
		}
	}
	return nil
}
