package kubeadmendpoints

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/endpoints"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/repoint"
	"keelson/internal/system/kubeadm/pointers"
	"keelson/internal/system/localproxy"
	"keelson/modules/surveying"
)

// Follower has the job's actions.
type Follower struct {
	inspect    runner.Action[inspection, finding]
	askMembers runner.Action[membersQuery, []repoint.Lists]
	restart    runner.Action[repoint.Restart, runner.Nothing]
	store      runner.Action[storeOrder, staleFiles]
	repoint    runner.Action[pointing, runner.Nothing]
}

// Machines returns the machine of an inventory host.
type Machines func(host string) repoint.Machine

// NewFollower is for tests, which have machines of their own.
func NewFollower(m Machines) Follower {
	return Follower{
		runner.NewAction(operation.Spec{Name: "kubeadm_endpoints.inspect", HandlesLoss: true}, runner.Looks, m.inspect),
		runner.NewAction(operation.Spec{Name: "kubeadm_endpoints.ask_members"}, runner.Looks, m.askMembers),
		runner.NewAction(operation.Spec{Name: "kubeadm_endpoints.restart"}, runner.Predicts, m.restart),
		runner.NewAction(operation.Spec{Name: "kubeadm_endpoints.store"}, runner.Predicts, m.store),
		runner.NewAction(operation.Spec{Name: "kubeadm_endpoints.repoint"}, runner.Predicts, m.repoint),
	}
}

// Actions returns them as operations.
func (f Follower) Actions() []*operation.Operation {
	return []*operation.Operation{
		f.inspect.Operation, f.askMembers.Operation, f.restart.Operation, f.store.Operation, f.repoint.Operation,
	}
}

// at returns the step's machine, with the inventory's folders.
func (m Machines) at(w *runner.Work, placed *surveying.Placed) repoint.Machine {
	machine := m(w.Host)
	machine.Layout = placed.Layout(machine.Layout)
	return machine
}

func note(w *runner.Work, changes ...repoint.Change) {
	for _, change := range changes {
		w.Did(change.String())
		w.AddDiff(w.Host+": "+change.Where, change.From+"\n", change.To+"\n")
	}
}

func warn(w *runner.Work, warnings []string) {
	for _, warning := range warnings {
		w.Warnf("%s", warning)
	}
}

type inspection struct {
	OnlyAddresses bool // of a member that is no Node, or of a host that leaves
}

// finding is where a host points, or why that is not known.
type finding struct {
	repoint.Inspection
	Inputs       endpoints.Inputs `json:",omitzero"`
	Proxy        *localproxy.Proxy
	ProxyProblem string
}

type inspectRequest struct {
	surveying.Placed
	Inputs map[string]endpoints.Inputs `from:"endpoints" of:"target in etcd,target in control_plane"`
}

func (m Machines) inspect(w *runner.Work, r *inspectRequest, asked inspection) (found finding, err error) {
	inputs, hasInputs := r.Inputs[w.Host]
	if found.Inputs, found.Loss = inputs, w.Loss; w.Loss != "" {
		return found, nil
	} else if hasInputs {
		found.Inputs = inputs.WithRoute()
	}
	if asked.OnlyAddresses {
		return found, nil
	}
	machine := m.at(w, &r.Placed)
	found.Inspection = machine.Inspect(surveying.Take(w.Run, machine.Machine, repoint.Sections()))
	if found.Proxy, err = localproxy.Read(machine.Layout.ManifestDir()); err != nil {
		found.Proxy, found.ProxyProblem = nil, ansible.Explain(err)
	}
	return found, nil
}

type membersQuery struct {
	Roster  repoint.Roster
	Current []repoint.Lists
}

// askMembers replies with the lists that the API servers are to have.
func (m Machines) askMembers(w *runner.Work, placed *surveying.Placed, query membersQuery) ([]repoint.Lists, error) {
	wanted, warnings, err := m.at(w, placed).FollowMembers(context.Background(), query.Roster, query.Current)
	warn(w, warnings)
	return wanted, err
}

func (m Machines) restart(
	w *runner.Work, placed *surveying.Placed, turn repoint.Restart,
) (none runner.Nothing, _ error) {
	if !w.Check {
		if err := m.at(w, placed).RestartAPIServer(context.Background(), turn); err != nil {
			return none, err
		}
	}
	changes := turn.From.ChangesTo(turn.To)
	if changes == nil {
		changes = []repoint.Change{{Where: "kube-apiserver", From: "a restart that was cut short", To: "a new process"}}
	}
	note(w, changes...)
	return none, nil
}

type storeOrder struct {
	brief
	Kubeconfigs map[string][]pointers.Kubeconfig // by host
}

// staleFiles are the kubeconfigs that are to move.
type staleFiles struct {
	ByHost    map[string][]pointers.Kubeconfig
	Successor string
}

// store updates the ConfigMaps, and decides which kubeconfigs move.
func (m Machines) store(w *runner.Work, placed *surveying.Placed, order storeOrder) (staleFiles, error) {
	ctx := context.Background()
	cluster, err := m.at(w, placed).Connect(ctx, order.Plane.Servers(), order.Limit)
	if err != nil {
		return staleFiles{}, err
	}
	var named []string
	for _, host := range slices.Sorted(maps.Keys(order.Kubeconfigs)) {
		isForeign := func(file pointers.Kubeconfig) bool { return !cluster.Owns(file) }
		order.Kubeconfigs[host] = slices.DeleteFunc(order.Kubeconfigs[host], isForeign)
		for _, file := range order.Kubeconfigs[host] {
			named = append(named, file.Server)
		}
	}
	redirection, err := cluster.Redirect(ctx, order.Plane, named)
	if warn(w, redirection.Warnings); err != nil {
		return staleFiles{}, err
	}
	updates, warnings, err := cluster.Plan(ctx, order.Roster, redirection)
	if warn(w, warnings); err != nil {
		return staleFiles{}, err
	}
	for _, update := range updates {
		if !w.Check {
			if err := cluster.Apply(ctx, update); err != nil {
				return staleFiles{}, err
			}
		}
		note(w, update.Changes...)
	}
	stays := func(file pointers.Kubeconfig) bool { return !slices.Contains(redirection.Stale, file.Server) }
	for host, files := range order.Kubeconfigs {
		order.Kubeconfigs[host] = slices.DeleteFunc(files, stays)
	}
	return staleFiles{order.Kubeconfigs, redirection.Successor}, nil
}

// pointing is what one host is to change.
type pointing struct {
	Move      *repoint.Move
	Upstreams *localproxy.Roster
	Before    []string // its proxy's upstreams
	Limit     time.Duration
}

// repoint sees to the proxy also when a kubeconfig fails, since either may be the host's only way to the API.
func (m Machines) repoint(w *runner.Work, placed *surveying.Placed, order pointing) (none runner.Nothing, err error) {
	machine := m.at(w, placed)
	if order.Move != nil {
		err = moveKubeconfigs(w, machine, *order.Move)
	}
	if order.Upstreams != nil {
		proxied := localproxy.Machine{Machine: machine.Machine.Machine, Proc: machine.Proc}
		err = errors.Join(err, order.followProxy(w, proxied))
	}
	return none, err
}

func moveKubeconfigs(w *runner.Work, machine repoint.Machine, move repoint.Move) error {
	if err := machine.MoveKubeconfigs(context.Background(), move, w.Check); err != nil {
		return err
	}
	if note(w, move.Changes()...); move.Changes() == nil {
		note(w, repoint.Change{Where: "the kubeconfigs' readers", From: "a restart that was cut short", To: "restarted"})
	}
	return nil
}

func (p pointing) followProxy(w *runner.Work, host localproxy.Machine) error {
	ctx := context.Background()
	change, err := host.Plan(ctx, *p.Upstreams)
	if err != nil {
		return err
	}
	after := p.Before
	if change != nil {
		after = change.To
	}
	if skipped := p.Upstreams.LackingIn(after); len(skipped) > 0 {
		w.Warnf("The local proxy of %s does not list %s, where it reaches no API server.",
			w.Host, strings.Join(skipped, ", "))
	}
	if change == nil {
		return nil
	}
	if !w.Check {
		err = host.Apply(ctx, change, p.Limit)
	}
	where, from, to := change.Describe()
	note(w, repoint.Change{Where: where, From: from, To: to})
	return err
}
