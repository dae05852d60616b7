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
	"keelson/internal/job/kubecerts"
	"keelson/modules/steps"
)

// outcome is a message from each host: what has been done there so far or, in check mode, would have been.
type outcome struct {
	Renewed   []string
	KeptIn    string
	Restarted []string
	Stored    []string
}

// step is what every changing operation gets.
type step struct {
	Settings settings `from:"mail"`
	Earlier  *outcome `from:"mail"`
}

// change does one host's part under the hold. After a failure, no later step runs on any host.
func (r role) change(
	run *operation.Run, s step, do func(kubecerts.ControlPlaneHost, *outcome) error,
) (operation.Reply, error) {
	var done outcome
	if s.Earlier != nil {
		done = *s.Earlier
	}
	changes := func() int { return len(done.Renewed) + len(done.Restarted) + len(done.Stored) }
	before, host := changes(), r.hostWith(s.Settings)
	var err error
	switch {
	case run.Loss != "":
		err = errors.New(run.Loss)
	case run.Check:
		err = do(host, &done)
	default:
		// Each pod can wait for the other API servers, and then for itself.
		limit := time.Duration(2*len(kubecerts.Pods())) * s.Settings.limit()
		err = s.Settings.Store().Use(run.Controller.Run, limit, func() error { return do(host, &done) })
	}
	run.Send(run.Host, done)
	if err != nil {
		steps.Skip(run, "kubeadm_certs.revive", "kubeadm_certs.renew", "kubeadm_certs.store_names")
	}
	return operation.Reply{Changed: changes() > before}, err
}

type expiredRequest struct {
	step
	Work expiredWork `from:"mail"`
}

// renewExpired runs on all such hosts before any is waited for, since one cannot come up without the others.
func (r role) renewExpired(run *operation.Run, request *expiredRequest) (operation.Reply, error) {
	return r.change(run, request.step, func(host kubecerts.ControlPlaneHost, done *outcome) error {
		err := work(request.Work).renewFiles(run, host, done)
		isEtcd := func(restart kubecerts.Restart) bool { return restart.Pod == kubecerts.Etcd }
		if err != nil || run.Check || !slices.ContainsFunc(request.Work.Restarts, isEtcd) {
			return err
		}
		return host.Wake(context.Background(), request.Settings.limit())
	})
}

type reviveRequest struct {
	step
	Work reviveWork `from:"mail"`
}

// revive takes the hosts that are down first, so that the others have someone to take over from them.
func (r role) revive(run *operation.Run, request *reviveRequest) (operation.Reply, error) {
	return r.takeTurn(run, request.step, work(request.Work))
}

type renewRequest struct {
	step
	Work renewWork `from:"mail"`
}

func (r role) renew(run *operation.Run, request *renewRequest) (operation.Reply, error) {
	return r.takeTurn(run, request.step, work(request.Work))
}

func (r role) takeTurn(run *operation.Run, s step, w work) (operation.Reply, error) {
	return r.change(run, s, func(host kubecerts.ControlPlaneHost, done *outcome) error {
		if err := w.renewFiles(run, host, done); err != nil {
			return err
		}
		return w.restartPods(run, host, s.Settings.limit(), done)
	})
}

func (w work) renewFiles(run *operation.Run, host kubecerts.ControlPlaneHost, done *outcome) error {
	if len(w.Renewals) == 0 {
		return nil
	}
	var renewed kubecerts.Renewed
	var err error
	if renewed.Count = len(w.Renewals); !run.Check {
		renewed, err = host.Renew(context.Background(), w.Renewals, w.Validity)
	}
	if done.KeptIn = renewed.KeptIn; renewed.IgnoredValidity {
		run.Warnf("kubeadm_certs_validity has no effect on %s: before 1.31, kubeadm issues for a year", run.Host)
		w.Validity = 0
	}
	for _, renewal := range w.Renewals[:renewed.Count] {
		done.Renewed = append(done.Renewed, renewal.File)
		before, after := renewal.Diff(time.Now(), w.Validity)
		run.AddDiff(renewal.File, before, after)
	}
	return err
}

func (w work) restartPods(
	run *operation.Run, host kubecerts.ControlPlaneHost, limit time.Duration, done *outcome,
) error {
	ctx := context.Background()
	for _, restart := range w.Restarts {
		var err error
		if !run.Check {
			err = host.Restart(ctx, restart.Pod, w.Peers, limit)
		}
		if _, isPutOff := errors.AsType[*kubecerts.PutOffError](err); isPutOff {
			run.Warnf("%s: %v", run.Host, err)
		} else if err != nil {
			return err
		} else {
			done.Restarted = append(done.Restarted, restart.Pod)
		}
	}
	if run.Check || !slices.Contains(done.Restarted, kubecerts.Etcd) {
		return nil
	}
	return clock.Await(ctx, host.Clock, limit, func() error {
		if err := host.CheckReady(ctx); err != nil {
			return fmt.Errorf("kube-apiserver was not ready within %s of etcd's restart: %w", limit, err)
		}
		return nil
	})
}

type namesRequest struct {
	step
	Work namesWork `from:"mail"`
}

func (r role) storeNames(run *operation.Run, request *namesRequest) (operation.Reply, error) {
	return r.change(run, request.step, func(host kubecerts.ControlPlaneHost, done *outcome) (err error) {
		if done.Stored = request.Work.Lacking; !run.Check {
			done.Stored, err = host.StoreNames(context.Background(), request.Work.Names)
		}
		if len(done.Stored) > 0 {
			run.AddDiff("certSANs in the ConfigMap kubeadm-config", "", strings.Join(done.Stored, "\n")+"\n")
		}
		return err
	})
}
