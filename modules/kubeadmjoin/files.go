package kubeadmjoin

import (
	"context"
	"errors"
	"maps"
	"slices"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/job/join/carry"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
	"keelson/internal/system/staticpod"
)

const filesPurpose = "kubeadm join: files"

// offered is a message: the files that a peer has for a control-plane host that joins.
type offered struct {
	carry.Offer
	Sealed string // their contents; empty in check mode
	IsLive bool   // the peer's API server is ready, so its files are known to work
}

func (o offered) isWhole() bool { return o.IsLive && o.Obstacles() == 0 }

// rootKubeconfig is a message for everyone: root has one for this cluster on some control-plane host.
type rootKubeconfig struct{}

type gatherRequest struct {
	Inventory  operation.Inventory  `from:"inventory"`
	Order      adminOrder           `from:"mail"`
	Refusal    *grantRefusal        `from:"mail"`
	Root       *rootKubeconfig      `from:"mail"`
	Recipients map[string]recipient `from:"all mail"`
	Offers     map[string]offered   `from:"all mail"`
	Own        configDirSetting     `from:"variables" of:"target"`
}

// gatherFiles asks each control-plane host in turn, until one has had everything. Like grant, it never fails.
func (m machines) gatherFiles(run *operation.Run, r *gatherRequest) (operation.Reply, error) {
	if _, joins := r.Recipients[run.Host]; joins || r.Refusal != nil || run.Loss != "" {
		return operation.Reply{}, nil
	} else if needsHost(run) {
		return operation.Reply{}, operation.ErrNeedsHost
	}
	machine := r.Own.machine(m(run.Host, kubeadm.Command{}))
	if rootHasKubeconfig(machine) {
		r.Root = &rootKubeconfig{}
		run.Send(operation.Everyone, rootKubeconfig{})
	}
	isDone, err := r.offerFiles(run, machine)
	if err != nil {
		run.Warnf("%s cannot say which files a control-plane host needs: %s", run.Host, ansible.Explain(err))
	} else if isDone && r.Root != nil {
		run.Answer("kubeadm_join.gather_files", operation.Everyone, operation.Reply{})
	}
	return operation.Reply{}, nil
}

func rootHasKubeconfig(machine kubeadm.Machine) bool {
	roots, _ := kube.ReadKubeconfig(machine.RootKubeconfig) // one that cannot be read is no model
	admins, _ := kube.ReadKubeconfig(machine.Layout.AdminConf())
	return roots != nil && admins != nil && len(kube.Pinned(roots.CAs, kube.Pins(admins.CAs))) > 0
}

// offerFiles reports whether every host that joins has a whole offer now.
func (r *gatherRequest) offerFiles(run *operation.Run, machine kubeadm.Machine) (isDone bool, err error) {
	takers := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Recipients)), func(host string) bool {
		return !slices.Contains(r.Inventory.ControlPlane, host) || r.Offers[host].isWhole()
	})
	if len(takers) == 0 {
		return true, nil
	}
	ctx := context.Background()
	admin, err := connect(run, machine, r.Order)
	if err != nil {
		return false, err
	}
	peer := carry.Peer{Name: run.Host, Names: []string{run.Host, machine.Hostname}, Layout: machine.Layout}
	if peer.Config, err = admin.ClusterConfiguration(ctx); err != nil {
		return false, err
	}
	server, notLive := staticpod.Open(machine.Layout.Manifest("kube-apiserver"))
	if notLive == nil {
		peer.Names = append(peer.Names, server.Flag("advertise-address"))
		notLive = server.CheckReady(ctx, server.ReadyURL)
	}
	isDone = true
	for _, host := range takers {
		offer, failure := offerOf(peer, notLive == nil, host, r.Recipients[host])
		earlier, hasEarlier := r.Offers[host]
		if !hasEarlier || offer.IsLive && (!earlier.IsLive || offer.Obstacles() < earlier.Obstacles()) {
			run.Send(host, offer)
		}
		isDone, err = isDone && offer.isWhole(), errors.Join(err, failure)
	}
	return isDone, err
}

// offerOf lists what is needed even where the peer can give none of it, so that a check names it.
func offerOf(peer carry.Peer, isLive bool, host string, to recipient) (offered, error) {
	offer, contents, err := peer.Gather(to.Taker)
	var sealed string
	switch {
	case err != nil:
		offer = carry.Needs(peer.Layout, peer.Config)
		offer.Withhold("the manifests of " + peer.Name + " cannot be read")
	case !isLive:
		offer.Withhold("no control-plane host whose API server is ready could give it")
	default:
		sealed, err = sealTo(to.SealKey, filesPurpose, host, contents)
	}
	return offered{offer, sealed, isLive && err == nil}, err
}
