package kubeadm

import (
	"slices"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/base/retry"
)

// Failure is a failed run of kubeadm. Every one exits 1, so all that is known comes from its output.
type Failure struct {
	Phase        string // empty when kubeadm failed before its first phase
	Cause        string
	UnknownPhase string // the phase to skip that kubeadm does not have, when that is the cause
}

func (f *Failure) Error() string { return f.Cause }

var (
	phaseError   = lazy.Regexp(`error execution phase ([\w/-]+): `)
	unknownPhase = lazy.Regexp(`invalid phase name: (\S+)`)
	checkError   = lazy.Regexp(`(?m)^\s*(\[ERROR ([^\]]+)\].*)`)
	progress     = lazy.Regexp(`(?m)^\[([a-z-]+)\] `)
	noise        = lazy.Regexp(`(?m)^(To see the stack trace|\s*\[WARNING |[IW]\d{4} ).*\n?`)
)

// transientChecks are the preflight checks that can pass later, with no change to this host's settings.
var transientChecks = []string{"ImagePull", "CRI", "ExternalEtcdVersion"}

// remedies lists the causes that no retry cures.
var remedies = []struct{ sign, remedy string }{
	{"could not find a JWS signature", "The token is unknown or has expired: make a new one."},
	{"failed to verify JWS signature", "The token's secret half is wrong: check the token."},
	{"Unauthorized", "The cluster refuses the token: make a new one."},
	{"are pinned", "The cluster's CA has another hash: check ca_cert_hashes."},
	{"stable controlPlaneEndpoint", "Set controlPlaneEndpoint in the kubeadm-config ConfigMap."},
	{"failure loading", "Give certificate_key, or place the cluster's certificates on this host first."},
	{"is invalid", "Correct or move away what it names."},
}

func parseFailure(stderr string) error {
	failure := &Failure{Cause: strings.TrimSpace(noise().ReplaceAllString(stderr, ""))}
	if at := phaseError().FindStringSubmatchIndex(failure.Cause); at != nil {
		failure.Phase, failure.Cause = failure.Cause[at[2]:at[3]], strings.TrimSpace(failure.Cause[at[1]:])
	}
	if named := unknownPhase().FindStringSubmatch(stderr); named != nil {
		failure.UnknownPhase = named[1]
	}
	if checks := checkError().FindAllStringSubmatch(stderr, -1); checks != nil {
		return preflightFailure(checks)
	}
	for _, known := range remedies {
		if strings.Contains(failure.Cause, known.sign) {
			failure.Cause += "\n" + known.remedy
			return failure
		}
	}
	if failure.Phase == "" {
		return failure // a bad flag or configuration
	}
	return retry.Transient(failure)
}

func preflightFailure(checks [][]string) error {
	failure, canPass := &Failure{Phase: PhasePreflight}, true
	for _, check := range checks {
		failure.Cause += check[1] + "\n"
		canPass = canPass && slices.Contains(transientChecks, check[2])
	}
	failure.Cause += "Correct the host, or name the check in ignore_preflight_errors."
	if canPass {
		return retry.Transient(failure)
	}
	return failure
}

// interrupted is a run that ended with no error of its own. Its phase is the last that printed anything.
func interrupted(stdout, cause string) error {
	failure := &Failure{Cause: cause}
	if lines := progress().FindAllStringSubmatch(stdout, -1); lines != nil {
		failure.Phase = lines[len(lines)-1][1]
	}
	return retry.Transient(failure)
}
