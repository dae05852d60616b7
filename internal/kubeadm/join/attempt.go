package join

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"keelson/internal/kubeadm/api"
	"keelson/internal/kubeadm/stacked"
)

// attempt is one try: what was observed for it, and the plan made from that.
type attempt struct {
	*joiner
	host    *host
	cluster *cluster
	etcd    *stacked.Cluster
	shared  map[string][]byte
	journal *journal
	minor   int // kubeadm's version
	plan    plan

	configured bool // the join configuration is written
}

func (j *joiner) attempt() error {
	a, err := j.prepare()
	if err != nil {
		return err
	}
	if a.plan.StopKubelet {
		// A Ready Node may be this very kubelet's, running on a certificate that kubelet.conf does not name.
		if !a.host.unfinished {
			if err := a.awaitFreeName(); err != nil {
				return err
			}
		}
		// A setting that kubeadm refuses must not cost a running kubelet.
		if err := a.writeConfiguration(); err != nil {
			return err
		}
		if err := j.systemctl("stop"); err != nil {
			return err
		}
		// It may have got its certificate just before it stopped.
		if a, err = j.prepare(); err != nil {
			return err
		}
		a.configured = true
	}
	return a.apply()
}

// prepare observes and plans. It changes nothing, and no change is made unless the cluster has answered it.
func (j *joiner) prepare() (a *attempt, err error) {
	a = &attempt{joiner: j}
	if a.host, err = observe(j.Options); err != nil {
		return nil, inPhase("discovery", err)
	}
	if a.cluster, err = discover(j.Options); err != nil {
		return nil, inPhase("discovery", err)
	}
	if a.journal, err = readJournal(j.Layout); err != nil {
		return nil, err
	}
	s := situation{host: a.host, present: exists, caCertPath: a.cluster.caCertPath(j.Options)}
	s.leftovers, s.loneKeys = a.journal.leftovers(), a.journal.loneKeys()
	if s.minor, err = j.Kubeadm.Minor(); err != nil {
		return nil, err
	}
	a.minor = s.minor
	if s.state, _, err = classify(a.host, j.Options); err != nil {
		return nil, err
	}
	if err := a.checkSameCA(s.caCertPath); err != nil {
		return nil, err
	}
	if j.ControlPlane && j.CertificateKey != "" && !j.ExternalCA && !j.skips("control-plane-prepare", "control-plane-prepare/download-certs") {
		if a.shared, err = a.cluster.download(j.CertificateKey); err != nil {
			return nil, inPhase("control-plane-prepare/download-certs", err)
		}
	}
	if j.ControlPlane && a.cluster.config.Etcd.External == nil {
		s.dataDir = a.cluster.config.Etcd.Local.DataDir
		if a.etcd, s.etcd, err = j.observeEtcd(a.cluster, a.shared); err != nil {
			return nil, inPhase("check-etcd", err)
		}
	}
	a.plan, err = decide(s, j.Options)
	return a, err
}

func (a *attempt) checkSameCA(caCertPath string) error {
	pins := api.Pins(a.cluster.cas)
	if cas := a.host.cas; len(cas) > 0 && len(api.Pinned(cas, pins)) == 0 {
		return otherCluster("the kubeconfig files in " + a.Layout.Kubernetes + " have another CA")
	}
	bundle, _ := os.ReadFile(caCertPath)
	if cas := api.ParseCertificates(bundle); len(cas) > 0 && len(api.Pinned(cas, pins)) == 0 {
		return otherCluster(caCertPath + " is another CA")
	}
	return nil
}

func (a *attempt) awaitFreeName() error {
	if a.host.bootstrapped() || a.Check {
		return nil
	}
	return inPhase("kubelet-start", a.cluster.awaitFreeName(a.Options))
}

func (a *attempt) apply() error {
	if err := a.awaitFreeName(); err != nil {
		return err
	}
	if a.plan.Kubeadm != nil && !a.configured {
		if err := a.writeConfiguration(); err != nil {
			return err
		}
	}
	if err := a.clearTheWay(); err != nil {
		return err
	}
	if a.plan.RestartKubelet {
		if err := a.systemctl("restart"); err != nil {
			return err
		}
	}
	if member := a.plan.Promote; member != nil {
		if err := a.act(fmt.Sprint("promote the etcd member ", member), func() error { return a.etcd.Promote(*member, a.APITimeout) }); err != nil {
			return inPhase("control-plane-join/etcd", err)
		}
	}
	if a.plan.Kubeadm != nil {
		args := append(slices.Clone(a.plan.Kubeadm), "--config="+a.ConfigPath)
		if err := a.act("run kubeadm "+strings.Join(args, " "), func() error { return a.runKubeadm(args) }); err != nil {
			return err
		}
	}
	if a.Check {
		return nil
	}
	return inPhase("finish", a.finish(a.host.bootstrapped()))
}

// clearTheWay makes single removals and renames of named files, so a kill between any two loses nothing.
func (a *attempt) clearTheWay() error {
	if member := a.plan.RemoveMember; member != nil {
		if err := a.act(fmt.Sprint("remove the stale etcd member ", member), func() error { return a.etcd.Remove(*member) }); err != nil {
			return inPhase("check-etcd", err)
		}
	}
	for _, path := range a.plan.MoveAside {
		aside := a.Layout.aside(path)
		if err := a.act("move "+path+" aside to "+aside, func() error { return os.Rename(path, aside) }); err != nil {
			return err
		}
	}
	for _, path := range a.plan.BackUp {
		if err := a.act("back up "+path+", which kubeadm writes again", func() error { return a.backUp(path) }); err != nil {
			return err
		}
	}
	for _, path := range a.plan.Remove {
		if err := a.act("remove "+path+", which an unfinished join made", func() error { return os.Remove(path) }); err != nil {
			return err
		}
	}
	if len(a.shared) == 0 {
		return nil
	}
	return a.act(fmt.Sprintf("write the %d shared certificates and keys that this host lacks", len(a.shared)), func() error { return writeShared(a.shared) })
}

func (a *attempt) runKubeadm(args []string) error {
	if err := a.journal.begin(products(a.Options, a.cluster)); err != nil {
		return err
	}
	_, failure := a.Kubeadm.Run(args...)
	if failure != nil && phaseOf(failure) == "preflight" && !a.host.unfinished {
		return errors.Join(failure, os.Remove(a.journal.path)) // nothing has begun
	}
	return errors.Join(failure, a.journal.end())
}
