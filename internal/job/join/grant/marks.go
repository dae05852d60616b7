package grant

import (
	"context"
	"errors"
	"fmt"
	"time"

	"keelson/internal/base/retry"
	"keelson/internal/system/kube"
)

// patchTimeout covers a Node that controllers keep changing, as they do just after it has joined.
const patchTimeout = 15 * time.Second

// Mark gives a Node the labels and taints that it lacks, and returns those. A kubelet may not set them itself.
func (a *Admin) Mark(ctx context.Context, name string, wanted kube.Marks) (added kube.Marks, err error) {
	wait := retry.Wait{Clock: a.machine.Clock, Limit: patchTimeout, For: "the API server to take the change"}
	err = wait.Until(ctx, func() error {
		node, err := a.api.Node(ctx, name)
		if err != nil {
			return err
		} else if node == nil {
			return errors.New("it no longer exists: run again")
		}
		if added = wanted.MissingFrom(node); added.IsEmpty() {
			return nil
		}
		if err = a.api.PatchNode(ctx, name, added.PatchFor(node)); errors.Is(err, kube.ErrConflict) {
			return retry.Transient(err)
		}
		return err
	})
	if err != nil {
		return kube.Marks{}, fmt.Errorf("cannot label and taint the Node %s: %w", name, err)
	}
	return added, nil
}
