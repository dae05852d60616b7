package kubeadmjoin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/ansible"
	"keelson/internal/engine/operation"
	"keelson/internal/job/join/grant"
	"keelson/internal/system/kubeadm"
)

// The role runs grant, revoke and mark for each control-plane host in turn, until one has done the work.
// None of them fails, since that would fail every host of the play. The hosts that needed the work fail instead.

const (
	sealPurpose = "kubeadm join"
	// revokeTimeout is short, since the credentials expire anyway.
	revokeTimeout = 10 * time.Second
	uploadTimeout = 10 * time.Minute
)

// adminOrder is a message: how a control-plane host is to reach the cluster.
type adminOrder struct {
	Servers    []string
	APITimeout time.Duration
	TokenTTL   time.Duration
}

// connect reaches the cluster as its administrator.
func connect(run *operation.Run, machine kubeadm.Machine, order adminOrder) (*grant.Admin, error) {
	if run.Loss != "" {
		return nil, errors.New(run.Loss)
	}
	return grant.Connect(context.Background(), machine, order.Servers, order.APITimeout)
}

func needsHost(run *operation.Run) bool { return run.Place != operation.OnHost && run.Loss == "" }

// explainRefusals gives what each control-plane host said.
func explainRefusals[Refusal ~string](summary string, hosts []string, refusals map[string]Refusal) error {
	lines := []string{summary}
	for _, host := range hosts {
		if refusal, refused := refusals[host]; refused {
			lines = append(lines, fmt.Sprintf("%s: %s", host, refusal))
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

type grantRequest struct {
	Order      adminOrder           `from:"mail"`
	Recipients map[string]recipient `from:"all mail"`
	Own        struct {
		configDirSetting
		BinDir ansible.Path `arg:"kubeadm_join_bin_dir" default:"/usr/local/bin"`
	} `from:"variables" of:"target"`
}

// granted is a message: what one host joins with.
type granted struct {
	ClusterInfo string
	Sealed      string // its credentials; empty in check mode
}

// grantRefusal is a message: why a control-plane host could not grant.
type grantRefusal string

type credentials struct{ Token, CertificateKey string }

// grant makes the credentials that the recipients need. A check only finds out whether it could.
func (m machines) grant(run *operation.Run, r *grantRequest) (operation.Reply, error) {
	if len(r.Recipients) == 0 && run.Loss == "" {
		return operation.Reply{}, nil
	} else if needsHost(run) {
		return operation.Reply{}, operation.ErrNeedsHost
	}
	command := kubeadm.Command{BinDir: string(r.Own.BinDir), Timeout: uploadTimeout}
	admin, err := connect(run, r.Own.machine(m(run.Host, command)), r.Order)
	var sealed map[string]string
	var receipt grant.Receipt
	if err == nil && !run.Check {
		if sealed, receipt, err = issue(run, admin, r); err != nil {
			err = errors.Join(err, admin.Revoke(context.Background(), receipt))
		}
	}
	if err != nil {
		run.Send(run.Host, grantRefusal(ansible.Explain(err)))
		return operation.Reply{}, nil
	}
	for host := range r.Recipients {
		run.Send(host, granted{ClusterInfo: admin.ClusterInfo, Sealed: sealed[host]})
	}
	madeAnything := receipt != grant.Receipt{}
	if madeAnything {
		run.Send(operation.Everyone, receipt)
	}
	run.Answer("kubeadm_join.grant", operation.Everyone, operation.Reply{})
	return operation.Reply{Changed: madeAnything}, nil
}

// issue returns each recipient's sealed credentials. Its receipt is meaningful beside an error too.
func issue(run *operation.Run, admin *grant.Admin, r *grantRequest) (map[string]string, grant.Receipt, error) {
	var made credentials
	var receipt grant.Receipt
	var err error
	ctx, sealed := context.Background(), map[string]string{}
	for _, host := range slices.Sorted(maps.Keys(r.Recipients)) {
		to := r.Recipients[host]
		if to.NeedsToken && made.Token == "" {
			made.Token = grant.NewToken()
			run.Mask(made.Token)
			if receipt.Token, err = admin.CreateToken(ctx, made.Token, r.Order.TokenTTL); err != nil {
				return nil, receipt, err
			}
		}
		if to.NeedsCertificateKey && made.CertificateKey == "" {
			made.CertificateKey = grant.NewCertificateKey()
			run.Mask(made.CertificateKey)
			if receipt.Upload, err = admin.UploadCerts(ctx, made.CertificateKey); err != nil {
				return nil, receipt, err
			}
		}
		if sealed[host], err = made.sealFor(host, to); err != nil {
			return nil, receipt, err
		}
	}
	return sealed, receipt, nil
}

// sealFor leaves out what the recipient does not need: the certificate key would give a worker the CA's key.
func (c credentials) sealFor(host string, to recipient) (string, error) {
	if !to.NeedsToken {
		c.Token = ""
	}
	if !to.NeedsCertificateKey {
		c.CertificateKey = ""
	}
	return sealTo(to.SealKey, sealPurpose, host, c)
}

type revokeRequest struct {
	Inventory operation.Inventory `from:"inventory"`
	Order     adminOrder          `from:"mail"`
	Receipt   grant.Receipt       `from:"mail"`
	Own       configDirSetting    `from:"variables" of:"target"`
}

func (m machines) revoke(run *operation.Run, r *revokeRequest) (operation.Reply, error) {
	if needsHost(run) {
		return operation.Reply{}, operation.ErrNeedsHost
	}
	r.Order.APITimeout = revokeTimeout
	admin, err := connect(run, r.Own.machine(m(run.Host, kubeadm.Command{})), r.Order)
	if err == nil {
		err = admin.Revoke(context.Background(), r.Receipt)
	}
	if err == nil {
		run.Answer("kubeadm_join.revoke", operation.Everyone, operation.Reply{})
	} else if hosts := r.Inventory.ControlPlane; slices.Index(hosts, run.Host) == len(hosts)-1 {
		run.Warnf("No control-plane host could revoke the join token. It is left to expire.")
	}
	return operation.Reply{Changed: err == nil}, nil
}
