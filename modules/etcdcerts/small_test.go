package etcdcerts

import (
	"testing"

	"keelson/modules/etcdcerts/onhost"
)

func TestTheSmallBinaryInspectsAWorkerAndNoHostWithPrograms(t *testing.T) {
	r := newRole(t)
	r.begin("converge")
	for host, isRefused := range map[string]bool{"w1": false, "e1": true, "cp": true} {
		if failure := r.Run(onhost.DefineInspect(nil), host, nil).Failure(); isRefused {
			expectWords(t, []string{failure}, "needs the full binary")
		} else if failure != "" {
			t.Error(failure)
		}
	}
}
