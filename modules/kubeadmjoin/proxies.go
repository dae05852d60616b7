package kubeadmjoin

import (
	"context"
	"errors"
	"slices"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/job/join"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/localproxy"
)

// A worker that is to use a local proxy, and has none, gets one like a peer's before it joins.
// After the joins, the proxies that do not list the inventory's control plane are edited.

const proxyPurpose = "kubeadm join: proxy"

// hasProxy is a message: the host's proxy, as the inspection found it.
type hasProxy struct {
	Proxy    *localproxy.Proxy
	IsStale  bool
	IsJoined bool
}

// wantsProxy is a message: nothing serves the worker's endpoint, which is on the worker itself.
type wantsProxy struct {
	SealKey  string // empty in check mode
	IsJoined bool
}

// roster keeps a live server that the inventory lacks, since a join is often run with only a part of the inventory.
func (s serverSettings) roster(inventory operation.Inventory, coming map[string]joined) localproxy.Roster {
	roster, addresses := localproxy.Roster{KeepsLive: true}, s.addresses()
	for _, host := range inventory.ControlPlane {
		_, isComing := coming[host]
		server := localproxy.Server{Name: host, Address: addresses[host].AccessAddress, IsComing: isComing}
		roster.Servers = append(roster.Servers, server)
	}
	return roster
}

func lacksProxy(options join.Options) bool {
	if options.ControlPlane || !kube.IsLocal(options.KubeletServer) {
		return false
	}
	proxy, err := localproxy.Read(options.Layout.ManifestDir())
	return proxy == nil && err == nil &&
		!localproxy.On(options.Machine).Answers(context.Background(), options.KubeletServer)
}

// inspectProxy only warns of a proxy that it cannot read or edit, since that keeps no host from joining.
func inspectProxy(run *operation.Run, machine kubeadm.Machine, roster localproxy.Roster, state join.State) {
	var change *localproxy.Change
	proxy, err := localproxy.Read(machine.Layout.ManifestDir())
	if proxy != nil {
		change, err = localproxy.On(machine).Plan(context.Background(), roster)
		run.Send(run.Host, hasProxy{proxy, change != nil, state == join.Joined})
	}
	if err != nil {
		run.Warnf("The local proxy of %s does not follow the inventory: %s", run.Host, ansible.Explain(err))
	}
}

func askForProxy(run *operation.Run, layout kubeadm.Layout, state join.State) error {
	key, err := sealKeyOf(run, layout)
	run.Send(run.Host, wantsProxy{key, state == join.Joined})
	return err
}

// proxyPeers lists the workers to ask for their proxy: first those that were seen to run one, then those not seen.
func proxyPeers(inventory operation.Inventory, found map[string]hasProxy) []string {
	var running, waiting []string
	workers := operation.Without(inventory.Cluster, inventory.ControlPlane)
	for _, host := range workers {
		if has, ok := found[host]; has.IsJoined {
			running = append(running, host)
		} else if ok {
			waiting = append(waiting, host)
		}
	}
	return slices.Concat(running, waiting, operation.Without(workers, inventory.Batch))
}

// proxyOffer is a message: a peer's proxy. A configuration can have a password, so the model is sealed.
type proxyOffer struct {
	Peer             string
	Kind             localproxy.Kind
	Config, Manifest string
	Sealed           string // empty in check mode
}

type gatherProxyRequest struct {
	Wanting map[string]wantsProxy `from:"all mail"`
	Own     configDirSetting      `from:"variables" of:"target"`
}

// gatherProxy is run for each peer in turn, until one has a proxy. Like grant, it never fails.
func (m machines) gatherProxy(run *operation.Run, r *gatherProxyRequest) (operation.Reply, error) {
	if _, wants := r.Wanting[run.Host]; wants || run.Loss != "" {
		return operation.Reply{}, nil
	} else if needsHost(run) {
		return operation.Reply{}, operation.ErrNeedsHost
	}
	if err := r.offer(run, r.Own.machine(m(run.Host, kubeadm.Command{}))); err != nil {
		run.Warnf("The local proxy of %s cannot be copied: %s", run.Host, ansible.Explain(err))
	}
	return operation.Reply{}, nil
}

func (r *gatherProxyRequest) offer(run *operation.Run, machine kubeadm.Machine) error {
	proxy, err := localproxy.Read(machine.Layout.ManifestDir())
	if proxy == nil {
		return err
	}
	model, err := proxy.Model()
	if err != nil {
		return err
	}
	for host, to := range r.Wanting {
		sealed, err := sealTo(to.SealKey, proxyPurpose, host, model)
		if err != nil {
			return err
		}
		run.Send(host, proxyOffer{run.Host, model.Kind, model.Config.Path, model.Manifest.Path, sealed})
	}
	run.Answer("kubeadm_join.gather_proxy", operation.Everyone, operation.Reply{})
	return nil
}

type takeProxyRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Wants     wantsProxy          `from:"mail"`
	Offer     *proxyOffer         `from:"mail"`
	Joined    map[string]joined   `from:"all mail"`
	Own       nodeSettings        `from:"variables" of:"target"`
}

// proxyOutcome is a message: what became of the host's proxy, for the summary.
type proxyOutcome string

func (m machines) takeProxy(run *operation.Run, r *takeProxyRequest) (result, error) {
	switch {
	case r.Offer == nil:
		run.Warnf("%s is to reach the API through a local proxy at %s. It has none, and no worker that was reached "+
			"has one to copy, so it depends on one control-plane host. Have kubespray write the proxy "+
			"(cluster.yml --tags nginx,haproxy) and run again, or set loadbalancer_apiserver.", run.Host, r.Own.Endpoint)
		return result{}, nil
	case run.Loss != "":
		return result{}, errors.New(run.Loss)
	case needsHost(run):
		return result{}, operation.ErrNeedsHost
	}
	options, err := r.Own.options(run, r.Own.args(run.Host, r.Inventory), m(run.Host, kubeadm.Command{}))
	if err == nil {
		err = r.install(run, options.Machine)
	}
	if err != nil {
		return result{}, err
	}
	var report join.Report
	if r.Wants.IsJoined && !run.Check {
		report, err = join.AwaitBalancer(context.Background(), options)
	}
	report.Actions = append([]string{"write " + r.Offer.Config, "write " + r.Offer.Manifest}, report.Actions...)
	run.Send(run.Host, proxyOutcome(run.Did("get", "got")+" a local "+string(r.Offer.Kind)+" like "+r.Offer.Peer+"'s"))
	return present(run.Task, report), err
}

func (r *takeProxyRequest) install(run *operation.Run, machine kubeadm.Machine) error {
	host := localproxy.On(machine)
	if run.Check {
		return host.CheckRoom(r.Offer.Kind, r.Offer.Config, r.Offer.Manifest)
	}
	var model localproxy.Model
	if err := unseal(machine.Layout, proxyPurpose, run.Host, r.Offer.Sealed, &model); err != nil {
		return err
	}
	return host.Install(context.Background(), model, r.Own.roster(r.Inventory, r.Joined))
}

type planProxiesRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Began     batch               `from:"mail"`
	Found     map[string]hasProxy `from:"all mail"`
	Joined    map[string]joined   `from:"all mail"`
	Own       serverSettings      `from:"variables" of:"target"`
	Cluster   map[string]struct {
		IsLocal     *bool `arg:"loadbalancer_apiserver_localhost"`
		HasBalancer bool  `arg:"loadbalancer_apiserver is set"`
	} `from:"variables" of:"cluster"`
}

type planProxiesReply struct {
	Outside []string `json:"outside"` // the hosts that may have a proxy, and are not in the play
}

// proxyOrder is a message: the host's proxy is to follow this.
type proxyOrder struct {
	Roster    localproxy.Roster
	Limit     time.Duration
	IsOutside bool
}

// planProxies goes outside the play only for a new control-plane host, which is usually joined under --limit.
func planProxies(run *operation.Run, r *planProxiesRequest) (planProxiesReply, error) {
	reply := planProxiesReply{Outside: []string{}}
	roster, limit := r.Own.roster(r.Inventory, r.Joined), r.Own.APITimeout.Value()
	hasGrown := slices.ContainsFunc(roster.Servers, func(server localproxy.Server) bool { return server.IsComing })
	for host, found := range r.Found {
		if found.IsStale || hasGrown && !roster.IsMetBy(found.Proxy) {
			run.Send(host, proxyOrder{roster, limit, false})
		}
	}
	for _, host := range operation.Without(r.Inventory.Cluster, r.Began) {
		own := r.Cluster[host]
		if hasGrown && (own.IsLocal == nil && !own.HasBalancer || own.IsLocal != nil && *own.IsLocal) {
			run.Send(host, proxyOrder{roster, limit, true})
			reply.Outside = append(reply.Outside, host)
		}
	}
	return reply, nil
}

type followProxyRequest struct {
	Order proxyOrder       `from:"mail"`
	Own   configDirSetting `from:"variables" of:"target"`
}

func (m machines) followProxy(run *operation.Run, r *followProxyRequest) (operation.Reply, error) {
	switch {
	case run.Loss != "" && r.Order.IsOutside:
		run.Warnf("%s did not answer, so any local proxy there lacks the new control-plane host. "+
			"Run keelson.kube.kubeadm_endpoints when it is back.", run.Host)
		return operation.Reply{}, nil
	case run.Loss != "":
		return operation.Reply{}, errors.New(run.Loss)
	case needsHost(run):
		return operation.Reply{}, operation.ErrNeedsHost
	}
	ctx, host := context.Background(), localproxy.On(r.Own.machine(m(run.Host, kubeadm.Command{})))
	change, err := host.Plan(ctx, r.Order.Roster)
	if change == nil || err != nil {
		return operation.Reply{}, err
	}
	where, from, to := change.Describe()
	run.AddDiff(run.Host+": "+where, from+"\n", to+"\n")
	if !run.Check {
		err = host.Apply(ctx, change, r.Order.Limit)
	}
	if err == nil {
		run.Send(run.Host, proxyOutcome(run.Did("change ", "changed ")+where+" to "+to))
	}
	return operation.Reply{Changed: true}, err
}
