// Package kubeadm runs the installed kubeadm, writes the configuration that it takes, and reads its failures.
//
// What a kubeadm can do is asked of it, and never inferred from its version number.
//
// The packages below this one do the rest of a join: join works on the joining host, grant on a control-plane
// host, and stacked decides about etcd members. None of them ever runs "kubeadm reset", which empties
// /var/lib/etcd and the certificate and manifest folders whoever owns what is in them.
package kubeadm

import (
	"context"
	"slices"
	"strings"
)

// Program is a host's kubeadm. The real one is [Command]. A run that fails returns a [*Failure].
type Program interface {
	// ConfigVersion returns the newest version of the configuration that both kubeadm and this package know.
	ConfigVersion(ctx context.Context) (ConfigVersion, error)
	// MissingPhases returns those of the phases that "kubeadm join" does not have.
	MissingPhases(ctx context.Context, version ConfigVersion, phases []string) ([]string, error)
	// Validate asks kubeadm whether it takes a configuration.
	Validate(ctx context.Context, config []byte) error
	// Join runs "kubeadm join".
	Join(ctx context.Context, configPath string, join Join) error
	// UploadCerts uploads the certificates that control planes share, under the key in the configuration.
	UploadCerts(ctx context.Context, config, kubeconfig []byte) error
}

// The phases of "kubeadm join" that we name.
const (
	PhasePreflight           = "preflight"
	PhaseControlPlanePrepare = "control-plane-prepare"
	PhaseDownloadCerts       = "control-plane-prepare/download-certs"
	PhaseCheckEtcd           = "check-etcd"
	PhaseKubeletStart        = "kubelet-start"
	PhaseEtcdJoin            = "etcd-join" // since 1.31
	PhaseControlPlaneJoin    = "control-plane-join"
	PhaseOldEtcdJoin         = "control-plane-join/etcd" // until 1.35
	PhaseMarkControlPlane    = "control-plane-join/mark-control-plane"
	PhaseWaitControlPlane    = "wait-control-plane"
)

// Join says which parts of "kubeadm join" to run.
type Join struct {
	OnlyPhase       string // when set, the others do not apply
	SkipPhases      []string
	IgnorePreflight []string
}

// Args returns kubeadm's arguments.
func (j Join) Args(configPath string) []string {
	args := []string{"join"}
	if j.OnlyPhase != "" {
		args = append(args, "phase")
		args = append(args, strings.Split(j.OnlyPhase, "/")...)
	}
	if len(j.SkipPhases) > 0 {
		args = append(args, "--skip-phases="+strings.Join(j.SkipPhases, ","))
	}
	ignored := j.IgnorePreflight
	if slices.ContainsFunc(ignored, func(check string) bool { return strings.EqualFold(check, "all") }) {
		ignored = []string{"all"} // kubeadm refuses "all" beside a name
	}
	if len(ignored) > 0 {
		args = append(args, "--ignore-preflight-errors="+strings.Join(ignored, ","))
	}
	return append(args, "--config="+configPath)
}
