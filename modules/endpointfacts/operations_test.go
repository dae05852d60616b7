package endpointfacts

import (
	"slices"
	"strings"
	"testing"

	"keelson/internal/operation"
	"keelson/internal/operation/operationtest"
)

func newPlay(t *testing.T) *operationtest.Play {
	play := operationtest.NewPlay(t, operation.Inventory{
		Etcd: []string{"cp"}, ControlPlane: []string{"cp"}, Cluster: []string{"cp", "w"},
	})
	for host, address := range map[string]string{"cp": "192.0.2.1", "w": "192.0.2.2"} {
		play.Endpoints[host] = operationtest.Object{"variables": operationtest.Object{"ip": address}}
	}
	return play
}

func TestAddressesInTheInventoryNeedNoSession(t *testing.T) {
	play := newPlay(t)
	play.Run(locate, "cp", nil)
	facts := play.Run(publish, "w", nil)["publish"].(operationtest.Object)
	if facts["kubeadm_discovery_address"] != "192.0.2.1:6443" || len(play.Sessions) > 0 {
		t.Errorf("got %v, with the sessions %v", facts, play.Sessions)
	}
	rows := play.Run(explain, "cp", nil).Strings("table")
	if want := []string{"w", "main_ip", "192.0.2.2", "ip"}; !slices.Equal(strings.Fields(rows[1]), want) {
		t.Errorf("got %q", rows)
	}
}

func TestAHostWithNoAddressIsAskedAndOneThatIsAwayIsNamed(t *testing.T) {
	play := newPlay(t)
	delete(play.Endpoints, "cp")
	if asked := play.Run(locate, "cp", nil); asked["route"] == nil || play.Sessions["cp"] != 1 {
		t.Errorf("got %v", asked)
	}
	play.Lost["cp"] = true
	if warnings := play.Run(locate, "cp", nil).Strings("warnings"); len(warnings) != 1 {
		t.Errorf("got %q", warnings)
	}
	if failure := play.Run(publish, "w", nil).Failure(); !strings.Contains(failure, "cp: its address is unknown") {
		t.Errorf("got %q", failure)
	}
}
