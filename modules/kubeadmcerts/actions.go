package kubeadmcerts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/clock"
	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/engine/survey"
	"keelson/internal/job/kubecerts"
	"keelson/internal/system/staticpod"
	"keelson/modules/surveying"
)

type actions struct {
	inspect    runner.Action[settings, finding]
	renew      runner.Action[renewal, outcome]
	storeNames runner.Action[naming, []string]
}

// machines is the way to the host, which tests replace.
type machines func(binDir string) kubecerts.ControlPlaneHost

func newActions(m machines) actions {
	return actions{
		runner.NewAction(operation.Spec{Name: "kubeadm_certs.inspect", HandlesLoss: true}, runner.Looks, m.inspect),
		runner.NewAction(operation.Spec{Name: "kubeadm_certs.renew"}, runner.Predicts, m.renew),
		runner.NewAction(operation.Spec{Name: "kubeadm_certs.store_names"}, runner.Predicts, m.storeNames),
	}
}

func (a actions) operations() []*operation.Operation {
	return []*operation.Operation{a.inspect.Operation, a.renew.Operation, a.storeNames.Operation}
}

func (m machines) with(s settings) kubecerts.ControlPlaneHost {
	host := m(s.BinDir)
	host.Layout = surveying.Placed{Folders: s.Folders}.Layout(host.Layout)
	return host
}

// finding is a control-plane host's entry.
type finding struct {
	survey.Host
	State  *kubecerts.State  // nil where the entry is not whole, and for a host that has not joined
	Names  []string          // those that its API server's certificate must cover
	Stored *kubecerts.Stored // nil when its API server did not say

	IsKubesprays bool
}

func (m machines) inspect(w *runner.Work, r *surveying.Addressed, own settings) (finding, error) {
	ctx, host := context.Background(), m.with(own)
	found := finding{Host: r.Take(w.Run, host.Machine, survey.Sections{ControlPlane: true})}
	if addresses := found.Addresses; found.APIServer != nil {
		if unknown := addresses.Unknown + addresses.Mistake; unknown != "" {
			found.Note(errors.New(unknown))
		}
		found.Names = slices.Concat(addresses.API, addresses.Balancer, own.Names)
	}
	if found.APIServer != nil && found.Unknown() == "" {
		var err error
		found.State, err = host.ReadState(ctx)
		found.Note(err)
	}
	found.IsKubesprays = w.Loss == "" && isKubesprays(host)
	if found.IsReady {
		found.Stored, _ = host.ReadStored(ctx) // an expired admin.conf is refused, and is renewed without it
	}
	return found, nil
}

// renewal is a part of one host's plan.
type renewal struct {
	Settings  settings
	Renewals  []kubecerts.Renewal
	Validity  time.Duration
	WakesEtcd bool
	Restarts  []kubecerts.Restart
	Peers     staticpod.Peers
}

// outcome is what has been done or, in check mode, would have been.
type outcome struct {
	Renewed, Restarted []string
	KeptIn             string
}

func (m machines) renew(w *runner.Work, _ *runner.Nothing, turn renewal) (done outcome, err error) {
	host := m.with(turn.Settings)
	if err = turn.renewFiles(w, host, &done); err == nil && turn.WakesEtcd && !w.Check {
		err = host.Wake(context.Background(), turn.Settings.limit())
	}
	if err == nil {
		err = turn.restartPods(w, host, &done)
	}
	return done, err
}

func (r renewal) renewFiles(w *runner.Work, host kubecerts.ControlPlaneHost, done *outcome) (err error) {
	renewed := kubecerts.Renewed{Count: len(r.Renewals)}
	if len(r.Renewals) > 0 && !w.Check {
		renewed, err = host.Renew(context.Background(), r.Renewals, r.Validity)
	}
	if done.KeptIn = renewed.KeptIn; renewed.IgnoredValidity {
		w.Warnf("kubeadm_certs_validity has no effect on %s: before 1.31, kubeadm issues for a year", w.Host)
		r.Validity = 0
	}
	for _, file := range r.Renewals[:renewed.Count] {
		done.Renewed = append(done.Renewed, file.File)
		w.Did(fmt.Sprintf("renew %s, which %s", file.File, file.Reason))
		before, after := file.Diff(time.Now(), r.Validity)
		w.AddDiff(file.File, before, after)
	}
	return err
}

func (r renewal) restartPods(w *runner.Work, host kubecerts.ControlPlaneHost, done *outcome) error {
	ctx, limit := context.Background(), r.Settings.limit()
	hasServer := slices.ContainsFunc(r.Restarts, func(r kubecerts.Restart) bool { return r.Pod == kubecerts.APIServer })
	isServerDone := false
	for _, restart := range r.Restarts {
		var err error
		switch {
		case w.Check, restart.Pod == kubecerts.APIServer && isServerDone:
		case restart.Pod == kubecerts.Etcd && hasServer && host.CheckReady(ctx) == nil:
			err = host.RestartEtcdAndAPIServer(ctx, r.Peers, limit)
			isServerDone = err == nil
		default:
			err = host.Restart(ctx, restart.Pod, r.Peers, limit)
		}
		if _, isPutOff := errors.AsType[*kubecerts.PutOffError](err); isPutOff {
			w.Warnf("%s: %v", w.Host, err)
		} else if err != nil {
			return err
		} else {
			done.Restarted = append(done.Restarted, restart.Pod)
			w.Did(fmt.Sprintf("restart %s, since %s", restart.Pod, restart.Reason))
		}
	}
	if w.Check || !slices.Contains(done.Restarted, kubecerts.Etcd) {
		return nil
	}
	return clock.Await(ctx, host.Clock, limit, func() error {
		if err := host.CheckReady(ctx); err != nil {
			return fmt.Errorf("kube-apiserver was not ready within %s of etcd's restart: %w", limit, err)
		}
		return nil
	})
}

type naming struct {
	Settings settings
	Names    []string
	Lacking  []string // as far as is known
}

func (m machines) storeNames(w *runner.Work, _ *runner.Nothing, order naming) (stored []string, err error) {
	if stored = order.Lacking; !w.Check {
		stored, err = m.with(order.Settings).StoreNames(context.Background(), order.Names)
	}
	if len(stored) > 0 {
		w.Did("add " + strings.Join(stored, ", ") + " to certSANs in the ConfigMap kubeadm-config")
		w.AddDiff("certSANs in the ConfigMap kubeadm-config", "", strings.Join(stored, "\n")+"\n")
	}
	return stored, err
}
