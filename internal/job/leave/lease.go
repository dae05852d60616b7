package leave

import (
	"cmp"
	"context"
	"slices"
	"time"

	"keelson/internal/system/kube"
)

// leasePause is between two looks at the leases. A live kubelet renews its own every ten seconds.
const leasePause = 2 * time.Second

// usualLeaseSeconds is for a Node with no lease, whose kubelet died in its first seconds. A live one makes it anew.
const usualLeaseSeconds = 40

// nodesOfTheDead returns the Nodes that would go on the user's word.
func (s Situation) nodesOfTheDead() (nodes []*kube.Node) {
	for _, leaver := range s.Leavers {
		if d, _ := s.depart(leaver); d.IsDead && d.HasNode { // [Decide] gives the refusals
			nodes = append(nodes, s.nodeOf(d))
		}
	}
	return nodes
}

// awaitLapses watches the leases of Nodes that still count as alive, and marks as silent each whose lease stands
// still for its whole duration. The controller manager would do that too, but it may have died with the host.
// Only this host's clock is used, since a lease has the time of its own.
func (c *Cluster) awaitLapses(ctx context.Context, nodes []*kube.Node) error {
	first := map[*kube.Node]kube.Lease{}
	since := map[*kube.Node]time.Time{}
	watched := slices.DeleteFunc(slices.Clone(nodes), func(node *kube.Node) bool { return !node.HasLiveKubelet() })
	for len(watched) > 0 {
		var undecided []*kube.Node
		for _, node := range watched {
			var lease kube.Lease
			err := c.until(ctx, "the lease of the Node "+node.Metadata.Name, func() (err error) {
				lease, err = c.api.NodeLease(ctx, node.Metadata.Name)
				return err
			})
			if err != nil {
				return err
			}
			if _, seen := first[node]; !seen {
				first[node], since[node] = lease, c.machine.Clock.Now()
			}
			switch duration := cmp.Or(lease.LeaseDurationSeconds, usualLeaseSeconds); {
			case lease != first[node]: // it lives
			case c.machine.Clock.Now().Sub(since[node]).Seconds() > float64(duration):
				node.Status.Conditions = nil
			default:
				undecided = append(undecided, node)
			}
		}
		if watched = undecided; len(watched) > 0 {
			if err := c.machine.Clock.Sleep(ctx, leasePause); err != nil {
				return err
			}
		}
	}
	return nil
}
