package kubeadm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"keelson/internal/base/retry"
)

// PlaceholderDiscovery is well formed and leads nowhere. It lets kubeadm read a configuration that cannot join.
func PlaceholderDiscovery() Discovery {
	return Discovery{Token: "000000.0000000000000000", File: os.DevNull, CACertPath: "/unused/ca.crt"}
}

func placeholderConfiguration(version ConfigVersion) ([]byte, error) {
	node := Node{Name: "unused", CRISocket: unusedSocket, DiscoveryTimeout: time.Second}
	return JoinConfiguration(version, node, PlaceholderDiscovery())
}

// ConfigVersion implements [Program].
func (c Command) ConfigVersion(ctx context.Context) (ConfigVersion, error) {
	var refusals []error
	for _, version := range []ConfigVersion{V1beta4, V1beta3} {
		config, err := placeholderConfiguration(version)
		if err == nil {
			err = c.Validate(ctx, config)
		}
		// Only a refusal says that kubeadm lacks the version. One that was killed or never started says nothing.
		if _, ran := errors.AsType[*Failure](err); !ran || retry.IsTransient(err) {
			return version, err
		}
		refusals = append(refusals, err)
	}
	return "", fmt.Errorf("the kubeadm in %s takes neither %s nor %s: install one that this collection supports: %w",
		filepath.Dir(c.path()), V1beta4, V1beta3, errors.Join(refusals...))
}

// sentinelPhase is a phase that no kubeadm has.
const sentinelPhase = "keelson-lists-phases"

// MissingPhases implements [Program].
//
// The help text hides some phases. But before kubeadm runs any, it names the first phase to skip that it
// does not have. The list always ends in one that it cannot have, so that it never goes on to run them.
func (c Command) MissingPhases(ctx context.Context, version ConfigVersion, phases []string) ([]string, error) {
	config, err := placeholderConfiguration(version)
	if err != nil {
		return nil, err
	}
	var missing []string
	for len(phases) > 0 {
		asked := append(slices.Clone(phases), sentinelPhase)
		err := c.run(ctx, Join{SkipPhases: asked}.Args(memoryPath(0)), config)
		named := -1
		if failure, ok := errors.AsType[*Failure](err); ok {
			named = slices.Index(asked, failure.UnknownPhase)
		}
		if named < 0 {
			cannotTell := fmt.Errorf("cannot tell which phases the kubeadm in %s has, so nothing was changed",
				filepath.Dir(c.path()))
			return nil, errors.Join(cannotTell, err)
		}
		if named == len(phases) {
			break
		}
		missing, phases = append(missing, phases[named]), phases[named+1:]
	}
	return missing, nil
}
