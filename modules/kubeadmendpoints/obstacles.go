package kubeadmendpoints

import (
	"fmt"

	"keelson/internal/engine/operation"
	"keelson/internal/job/repoint"
)

// Obstacles are what this role would refuse a host for. A job that ends in this role asks before its first change.
type Obstacles struct {
	Host  string // why it cannot be inspected
	Proxy string // why its local proxy cannot be read
}

// FindObstacles inspects the target as the role will.
func FindObstacles(run *operation.Run, machine repoint.Machine) Obstacles {
	return look(run, machine).obstacles()
}

func (f finding) obstacles() Obstacles { return Obstacles{f.Problem(), f.LocalProxy.Problem} }

// Refusal is nil when the role can go on with this host.
func (o Obstacles) Refusal(host string, leaving Leaving) error {
	switch {
	case o.Host != "":
		return fmt.Errorf("Nothing was changed, since %s cannot be inspected: %s", host, o.Host)
	case o.Proxy != "" && len(leaving.Dead) < len(leaving.Hosts):
		return fmt.Errorf("Nothing was changed, since the local proxy of %s may have no other upstream: %s", host, o.Proxy)
	}
	return nil
}
