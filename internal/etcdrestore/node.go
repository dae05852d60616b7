package etcdrestore

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"keelson/internal/kube"
	"keelson/internal/retry"
	"keelson/internal/survey"
)

// excludedFromBalancers is the other label that kubeadm gives a control-plane Node.
const excludedFromBalancers = "node.kubernetes.io/exclude-from-external-load-balancers"

// MarkNode gives a control-plane host that joined after the snapshot its Node again, with its marks. Its kubelet would
// register one that has none, and any pod could then run beside the CAs' keys. So this comes before kubelet's restart.
func MarkNode(ctx context.Context, machine survey.Machine, wanted kube.Marks, limit time.Duration) (bool, error) {
	entry := machine.Read(ctx, "", survey.Sections{Identity: true, ControlPlane: true})
	if entry.APIServer == nil || entry.Node.Name == "" {
		return false, nil // it has not joined
	}
	admin, err := machine.AdminCredentials()
	if err != nil {
		return false, err
	}
	labels := map[string]string{kube.ControlPlaneRole: "", excludedFromBalancers: ""}
	maps.Copy(labels, wanted.Labels)
	wanted.Labels = labels

	api := machine.Dial(strings.TrimSuffix(entry.APIServer.ReadyURL, "/readyz"), admin)
	name, changed := entry.Node.Name, false
	err = retry.Wait{Clock: machine.Clock, Limit: limit, For: "its API server"}.Until(ctx, func() error {
		node, err := api.Node(ctx, name)
		switch {
		case err != nil || node.IsControlPlane(): // one that the snapshot has is as the user left it
		case node == nil:
			changed, err = true, api.CreateNode(ctx, name, wanted)
		default:
			changed, err = true, api.PatchNode(ctx, name, wanted.MissingFrom(node).PatchFor(node))
		}
		if errors.Is(err, kube.ErrConflict) || kube.IsDenied(err) { // one that has just started denies everyone
			return retry.Transient(err)
		}
		return err
	})
	return changed, err
}
