package kubeadmendpoints

import (
	"context"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/job/repoint"
	"keelson/internal/system/localproxy"
	"keelson/modules/surveying"
)

// proxyFinding is a host's local proxy, or why it cannot be read. That is no reason to leave other hosts stale.
type proxyFinding struct {
	Proxy   *localproxy.Proxy
	Problem string
}

func readProxy(machine repoint.Machine) proxyFinding {
	proxy, err := localproxy.Read(machine.Layout.ManifestDir())
	if err != nil {
		return proxyFinding{Problem: ansible.Explain(err)}
	}
	return proxyFinding{Proxy: proxy}
}

// proxyOrder is a message: the host's proxy is to follow this.
type proxyOrder struct {
	Roster localproxy.Roster
	Before []string // its upstreams
	Limit  time.Duration
}

// staleProxies is a message: a sentence for each proxy that was left as it is.
type staleProxies []string

// sendProxyOrders returns the hosts that got one.
func (r *storeRequest) sendProxyOrders(run *operation.Run) (hosts []string) {
	sentences := staleProxies{}
	for _, host := range r.Inventory.Cluster {
		switch found := r.Findings[host].LocalProxy; {
		case found.Problem != "":
			sentences = append(sentences, "The local proxy of "+host+" does not follow the inventory: "+found.Problem)
		case found.Proxy != nil && !r.Brief.Upstreams.IsMetBy(found.Proxy):
			run.Send(host, proxyOrder{r.Brief.Upstreams, found.Proxy.Upstreams, r.Brief.Limit})
			hosts = append(hosts, host)
		}
	}
	warn(run, sentences)
	run.Send(operation.Everyone, sentences)
	return hosts
}

type followProxyRequest struct {
	surveying.Placed
	Order   proxyOrder `from:"mail"`
	Earlier *outcome   `from:"mail"`
}

func (m machines) followProxy(run *operation.Run, r *followProxyRequest) (operation.Reply, error) {
	return step(run, r.Earlier, func() ([]repoint.Change, error) {
		machine := m.at(run, r.Placed).Machine
		ctx, host := context.Background(), localproxy.Machine{Machine: machine.Machine, Proc: machine.Proc}
		change, err := host.Plan(ctx, r.Order.Roster)
		if err != nil {
			return nil, err
		}
		after := r.Order.Before
		if change != nil {
			after = change.To
		}
		if skipped := r.Order.Roster.LackingIn(after); len(skipped) > 0 {
			run.Warnf("The local proxy of %s does not list %s, where it reaches no API server.",
				run.Host, strings.Join(skipped, ", "))
		}
		if change == nil {
			return nil, nil
		}
		if !run.Check {
			err = host.Apply(ctx, change, r.Order.Limit)
		}
		where, from, to := change.Describe()
		return []repoint.Change{{Where: where, From: from, To: to}}, err
	}), nil
}
