package kubeadmjoin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"keelson/internal/ansible"
	"keelson/internal/kubeadm/grant"
	"keelson/internal/kubeadm/join"
	"keelson/internal/seal"
)

// The role's steps: every host is inspected, a control-plane host grants credentials sealed to
// the hosts that have to join, those join, and the credentials are revoked.

const sealPurpose = "kubeadm join"

type roleArgs struct {
	Step string `arg:"step,internal" default:"join" choices:"inspect,grant,join,revoke"`

	Recipients    []recipient  `arg:"recipients,internal"`
	TokenTTL      duration     `arg:"token_ttl,internal" default:"1h"`
	KubeadmConfig ansible.Path `arg:"kubeadm_config,internal"`

	Host   string `arg:"host,internal"`
	Sealed string `arg:"sealed,internal"`

	Receipt receipt `arg:"receipt,internal"`
}

type recipient struct {
	Host       string `arg:"host,required"`
	SealKey    string `arg:"seal_key,required"`
	NeedsToken bool   `arg:"needs_token"`
	NeedsKey   bool   `arg:"needs_key"`
}

type receipt struct {
	Token  string `arg:"token" json:"token"`
	Upload string `arg:"upload" json:"upload"`
}

type roleResult struct {
	SealKey     string            `json:"seal_key,omitempty"`
	Sealed      map[string]string `json:"sealed,omitempty"`
	ClusterInfo string            `json:"cluster_info,omitempty"`
	Receipt     *receipt          `json:"receipt,omitempty"`
}

type credentials struct{ Token, CertificateKey string }

func inspect(task *ansible.Task, o *join.Options) (result, error) {
	report, err := join.Inspect(o)
	r := present(task, report)
	if err != nil || report.State == join.Joined {
		return r, err
	}
	if task.Check {
		r.Changed = true
		task.AddDiff("Node "+o.Name, string(report.State)+"\n", string(join.Joined)+"\n")
		return r, nil
	}
	key, err := seal.LoadOrCreate(o.Layout.Kubernetes)
	if err != nil {
		return r, err
	}
	r.SealKey = key.Public()
	return r, nil
}

func (a *args) grant(task *ansible.Task, o *join.Options) (r result, err error) {
	admin, err := connect(o)
	if err != nil {
		return r, err
	}
	var made credentials
	r.ClusterInfo, r.Sealed, r.Receipt = admin.ClusterInfo, map[string]string{}, &receipt{}
	defer func() {
		if r.Changed = *r.Receipt != (receipt{}); err != nil && r.Changed {
			err = errors.Join(err, admin.Revoke(grant.Receipt(*r.Receipt)))
		}
	}()
	for _, to := range a.Recipients {
		if to.NeedsToken && made.Token == "" {
			made.Token = grant.NewToken()
			task.Mask(made.Token)
			if r.Receipt.Token, err = admin.CreateToken(made.Token, time.Duration(a.TokenTTL)); err != nil {
				return r, err
			}
		}
		if to.NeedsKey && made.CertificateKey == "" {
			made.CertificateKey = grant.NewCertificateKey()
			task.Mask(made.CertificateKey)
			if r.Receipt.Upload, err = admin.UploadCerts(o.Kubeadm, string(a.KubeadmConfig), made.CertificateKey); err != nil {
				return r, err
			}
		}
		if r.Sealed[to.Host], err = made.sealFor(to); err != nil {
			return r, err
		}
	}
	return r, nil
}

// sealFor leaves out what the recipient does not need: the certificate key would give a worker the CA's key.
func (c credentials) sealFor(to recipient) (string, error) {
	if !to.NeedsToken {
		c.Token = ""
	}
	if !to.NeedsKey {
		c.CertificateKey = ""
	}
	text, err := json.Marshal(c)
	if err != nil {
		return "", err
	}
	return seal.To(to.SealKey, sealPurpose, to.Host, text)
}

func (a *args) unseal(task *ansible.Task) error {
	key, err := seal.Load(join.Standard().Kubernetes)
	if err != nil {
		return fmt.Errorf("this host has lost its sealing key since it was inspected: run again: %w", err)
	}
	text, err := key.Open(sealPurpose, a.Host, a.Sealed)
	if err != nil {
		return err
	}
	var opened credentials
	if err := json.Unmarshal(text, &opened); err != nil {
		return err
	}
	task.Mask(opened.Token)
	task.Mask(opened.CertificateKey)
	a.Token, a.CertificateKey = cmp.Or(opened.Token, a.Token), opened.CertificateKey
	return nil
}

func (a *args) revoke(o *join.Options) (result, error) {
	admin, err := connect(o)
	if err != nil {
		return result{}, err
	}
	return result{Changed: true}, admin.Revoke(grant.Receipt(a.Receipt))
}

func connect(o *join.Options) (*grant.Admin, error) {
	config, err := join.ReadKubeconfig(o.Layout.Kubeconfig("admin"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has no admin.conf")
	} else if err != nil {
		return nil, err
	}
	return grant.Connect(config, o.Servers, o.APITimeout)
}
