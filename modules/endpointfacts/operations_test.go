package endpointfacts

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"keelson/internal/engine/operation"
	"keelson/internal/fake/operationtest"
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

func factsIn(result operationtest.Result) operationtest.Object {
	return result["publish"].(operationtest.Object)["w"].(operationtest.Object)
}

func TestOneHostWithNoAddressLeavesEveryHostToItsOwnTask(t *testing.T) {
	play := newPlay(t)
	delete(play.Endpoints, "w")
	all := play.Run(publishAll, "cp", nil)
	if all["is_complete"] != false || all["publish"] != nil || all.Failure() != "" {
		t.Errorf("got %v", all)
	}
}

func TestAddressesInTheInventoryNeedNoSession(t *testing.T) {
	play := newPlay(t)
	play.Run(locate, "cp", nil)
	all := play.Run(publishAll, "cp", nil)
	if own := play.Run(publish, "w", nil); all["is_complete"] != true || !reflect.DeepEqual(factsIn(all), factsIn(own)) {
		t.Fatalf("all at once gave %v, and the host's own task %v", all, own)
	}
	facts := factsIn(all)
	if facts["kubeadm_discovery_address"] != "192.0.2.1:6443" || len(play.Sessions) > 0 {
		t.Errorf("got %v, with the sessions %v", facts, play.Sessions)
	}
	rows := play.Run(explain, "cp", nil).Strings("table")
	if want := []string{"w", "main_ip", "192.0.2.2", "ip"}; !slices.ContainsFunc(rows, func(row string) bool {
		return slices.Equal(strings.Fields(row), want)
	}) {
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

func TestAMistakeInAVariableIsNamedAsTheUserWroteIt(t *testing.T) {
	type object = operationtest.Object
	for want, variables := range map[string]object{
		`cp: ip is "127.0.1.l"`: {"ip": "127.0.1.l"},
		"cp: ip is 0.0.0.0":     {"ip": "0.0.0.0"},
		"cp: the variable loadbalancer_apiserver must be a mapping": {"loadbalancer_apiserver": "lb.test"},
		"cp: the variable loadbalancer_apiserver has the unknown key prot; the nearest valid one is port": {
			"loadbalancer_apiserver": object{"prot": 8443},
		},
	} {
		play := newPlay(t)
		play.Endpoints["cp"] = object{"variables": variables}
		if failure := play.Run(publish, "w", nil).Failure(); !strings.HasPrefix(failure, want) {
			t.Errorf("got %q, want %q", failure, want)
		}
	}
}
