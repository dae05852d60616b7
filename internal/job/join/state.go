package join

import (
	"errors"
	"fmt"
)

// State is how far a host has come.
type State string

// The states of a host.
const (
	NotJoined    State = "not_joined"
	HalfJoined   State = "half_joined"
	Joined       State = "joined"
	OtherCluster State = "other_cluster"
)

// errOtherCluster is wrapped by every error that means [OtherCluster].
var errOtherCluster = errors.New("this host belongs to another cluster, and was left alone")

func otherCluster(evidence string) error {
	return fmt.Errorf("%w: %s. Correct the inventory, or take the host out of that cluster first",
		errOtherCluster, evidence)
}

// classify gives the state and the reason for it. No file proves a join: only the Node does.
func classify(h *host, o *Options) (state State, reason string, err error) {
	if err := checkSameNode(h, o); err != nil {
		return "", "", err
	}
	hasLeftovers := h.hasKubeletSettings && h.kubeletConf != nil || h.hasManifests || h.hasBootstrapConf
	switch {
	case h.hasJournal:
		return HalfJoined, "an earlier join did not finish", nil
	case !h.isBootstrapped() && hasLeftovers:
		return HalfJoined, "the kubelet has no working certificate", nil
	case !h.isBootstrapped():
		return NotJoined, "the kubelet has not joined any cluster", nil
	case h.node == nil:
		return HalfJoined, "the kubelet has a certificate, and the cluster has no Node for it", nil
	case o.wantsControlPlaneLabel() && !h.node.IsControlPlane():
		return HalfJoined, "its Node is not marked as a control plane", nil
	}
	return Joined, "its Node exists", nil
}

// checkSameNode refuses to rename a node, or to turn one kind of node into the other.
func checkSameNode(h *host, o *Options) error {
	switch {
	case h.name != "" && o.Name != "" && h.name != o.Name:
		return fmt.Errorf("this host's kubelet is known to the cluster as %q, not as %q, and was left alone: "+
			"set node_name to that name", h.name, o.Name)
	case o.wantsControlPlaneLabel() && h.isWorker():
		return errors.New("this host has joined as a worker, and was left alone: " +
			"to make it a control plane, take it out of the cluster first")
	case !o.ControlPlane && h.hasJournal && h.hasKubeletSettings && h.hasManifests:
		return errors.New("this host has begun to join as a control plane, and was left alone: " +
			"finish that join, or take it out of the cluster first")
	}
	return nil
}
