package clusterstatus

import (
	"context"
	"strings"

	"keelson/internal/engine/operation"
	"keelson/internal/engine/runner"
	"keelson/internal/job/kubecerts"
	"keelson/internal/job/status"
	"keelson/modules/nodemarks"
	"keelson/modules/surveying"
)

var inspect = inspectOn(func() status.Machine {
	return status.Machine{ControlPlaneHost: kubecerts.ThisHost(""), KubeletPort: "10250"}
})

type inspectRequest struct {
	surveying.Addressed
	surveying.Placed
	Marks nodemarks.Known `from:"known variables" of:"target"`
}

// inspectOn returns the action that asks one host for all that it can see.
func inspectOn(thisMachine func() status.Machine) runner.Action[status.Order, status.Inspection] {
	return runner.NewAction(operation.Spec{Name: "cluster_status.inspect", HandlesLoss: true}, runner.Looks,
		func(w *runner.Work, r *inspectRequest, order status.Order) (status.Inspection, error) {
			machine := thisMachine()
			machine.Layout = r.Layout(machine.Layout)
			entry := r.Take(w.Run, machine.Machine, order.Sections(machine.Layout.Manifest("etcd")))
			host := machine.Inspect(context.Background(), order, entry)
			if order.IsNode && w.Loss == "" {
				var err error
				host.Marks.Kept, _, err = r.Marks.Kept() // the join warns of what it ignores
				host.Note(err)
				host.Marks.AtJoin = r.Marks.AtJoin(order.TaintsOfPart)
				if unknown := strings.Join(r.Marks.Unknown, ", "); unknown != "" {
					host.Unchecked = append(host.Unchecked, unknown+", which cannot be evaluated in this play")
				}
			}
			return *host, nil
		})
}
