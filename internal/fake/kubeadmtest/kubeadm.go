package kubeadmtest

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"keelson/internal/fake/kubetest"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

// Phases returns the phases of "kubeadm join" in a release. Those of 1.35 and 1.36 are read from their source.
func Phases(release string) []string {
	phases := []string{
		"preflight", "control-plane-prepare", "control-plane-prepare/download-certs", "check-etcd", "kubelet-start",
		"etcd-join", "kubelet-wait-bootstrap", "control-plane-join", "control-plane-join/etcd",
		"control-plane-join/mark-control-plane", "wait-control-plane",
	}
	lacks := map[string][]string{
		"1.29": {"etcd-join", "kubelet-wait-bootstrap", "wait-control-plane"},
		"1.36": {"control-plane-join/etcd"},
	}
	return slices.DeleteFunc(phases, func(phase string) bool { return slices.Contains(lacks[release], phase) })
}

// Kubeadm is a fake [kubeadm.Program]. It writes the files by which a join knows how far it has come.
type Kubeadm struct {
	Version kubeadm.ConfigVersion
	Phases  []string
	// Refusal is what Validate and UploadCerts return.
	Refusal error
	// FailBefore ends the next join that reaches a phase, with that error.
	FailBefore map[string]error
	// Joins are the joins that it was asked for.
	Joins []kubeadm.Join

	host *Host
}

// ConfigVersion implements [kubeadm.Program].
func (k *Kubeadm) ConfigVersion(context.Context) (kubeadm.ConfigVersion, error) {
	if k.Version == "" {
		return "", errors.New("cannot run kubeadm")
	}
	return k.Version, nil
}

// MissingPhases implements [kubeadm.Program].
func (k *Kubeadm) MissingPhases(_ context.Context, _ kubeadm.ConfigVersion, phases []string) ([]string, error) {
	has := func(phase string) bool { return slices.Contains(k.Phases, phase) }
	return slices.DeleteFunc(slices.Clone(phases), has), nil
}

// Validate implements [kubeadm.Program].
func (k *Kubeadm) Validate(context.Context, []byte) error { return k.Refusal }

type joinConfiguration struct {
	Node struct {
		Name   string
		Taints []kube.Taint
	} `yaml:"nodeRegistration"`
	ControlPlane *struct {
		Endpoint struct {
			Address string `yaml:"advertiseAddress"`
		} `yaml:"localAPIEndpoint"`
	} `yaml:"controlPlane"`
}

// Join implements [kubeadm.Program].
func (k *Kubeadm) Join(ctx context.Context, configPath string, join kubeadm.Join) error {
	k.Joins = append(k.Joins, join)
	if missing, _ := k.MissingPhases(ctx, k.Version, join.SkipPhases); len(missing) > 0 {
		return &kubeadm.Failure{Cause: "invalid phase name: " + missing[0]}
	}
	var config joinConfiguration
	if err := yaml.Unmarshal([]byte(k.host.Read(configPath)), &config); err != nil {
		return err
	}
	for _, phase := range k.Phases {
		if slices.Contains(join.SkipPhases, phase) || join.OnlyPhase != "" && join.OnlyPhase != phase {
			continue
		}
		if err := k.FailBefore[phase]; err != nil {
			delete(k.FailBefore, phase)
			return err
		}
		if phase == kubeadm.PhaseKubeletStart {
			k.host.startKubelet(config)
		} else if config.ControlPlane != nil {
			k.runControlPlanePhase(phase, config)
		}
	}
	return nil
}

func (k *Kubeadm) runControlPlanePhase(phase string, config joinConfiguration) {
	h, c := k.host, k.host.cluster
	isOnlyEtcdPhase := phase == kubeadm.PhaseOldEtcdJoin && !slices.Contains(k.Phases, kubeadm.PhaseEtcdJoin)
	switch {
	case phase == kubeadm.PhaseControlPlanePrepare:
		for _, path := range h.Layout.ControlPlaneManifests() {
			h.Write(path, "kubeadm's")
		}
		for _, path := range h.Layout.ControlPlaneKubeconfigs() {
			h.Write(path, c.CA.Kubeconfig(Server, "admin", kubetest.Never()))
		}
	case (phase == kubeadm.PhaseEtcdJoin || isOnlyEtcdPhase) && !strings.Contains(c.Configuration, "external"):
		c.AddMember(config.Node.Name, config.ControlPlane.Endpoint.Address)
		h.Write(h.Layout.Manifest("etcd"), "kubeadm's")
		h.Write(c.Dir+"/etcd/member/wal", "kubeadm's")
	case phase == kubeadm.PhaseMarkControlPlane:
		c.Nodes[config.Node.Name].Metadata.Labels[kube.ControlPlaneRole] = ""
	}
}

func (h *Host) startKubelet(config joinConfiguration) {
	for _, path := range h.Layout.KubeletSettings() {
		h.Write(path, "--container-runtime-endpoint=unix:///fake.sock")
	}
	h.Write(h.Layout.KubeletConf(), h.cluster.CA.Kubeconfig(Server, "system:node:"+config.Node.Name, kubetest.Never()))
	h.Kubelet.Running = true
	h.cluster.Register(config.Node.Name).Spec.Taints = config.Node.Taints
}

// register is a kubelet that starts with the certificate in kubelet.conf.
func (h *Host) register() {
	if config, err := kube.ReadKubeconfig(h.Layout.KubeletConf()); err == nil {
		if pair, err := config.Certificate(); err == nil {
			h.cluster.Register(strings.TrimPrefix(pair.Leaf.Subject.CommonName, "system:node:"))
		}
	}
}

// UploadCerts implements [kubeadm.Program]. Like the real one, it goes by the configuration that it is given.
func (k *Kubeadm) UploadCerts(_ context.Context, config, _ []byte) error {
	var first struct {
		Key string `yaml:"certificateKey"`
	}
	if err := errors.Join(k.Refusal, yaml.Unmarshal(config, &first)); err != nil {
		return err
	}
	c := k.host.cluster
	files := map[string]string{"ca.crt": c.CA.CertPEM, "ca.key": c.CA.KeyPEM}
	if bytes.Contains(config, []byte("external")) {
		pair := c.EtcdCA.Issue("the uploading host", kubetest.Never())
		files["external-etcd-ca.crt"] = c.EtcdCA.CertPEM
		files["external-etcd.crt"], files["external-etcd.key"] = pair.CertPEM, pair.KeyPEM
	} else {
		files["etcd-ca.crt"], files["etcd-ca.key"] = c.EtcdCA.CertPEM, c.EtcdCA.KeyPEM
	}
	key, _ := hex.DecodeString(first.Key) // a bad one fails below
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	owner := "bootstrap-token-" + first.Key[:6]
	secret := kube.Secret{Data: map[string][]byte{}}
	secret.Metadata.OwnerReferences = []kube.Metadata{{Name: owner}}
	for name, content := range files {
		secret.Data[name] = gcm.Seal(nil, nil, []byte(content), nil)
	}
	c.Secrets[kubeadm.CertsSecret], c.Secrets[owner] = secret, kube.Secret{}
	return err
}
