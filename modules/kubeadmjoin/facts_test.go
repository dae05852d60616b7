package kubeadmjoin

import (
	"slices"
	"strings"
	"testing"

	"keelson/internal/system/kube"
)

func withAddress(address string) object { return object{"variables": object{"ip": address}} }

func TestTheFactsWaitUnlessASettingUsesThem(t *testing.T) {
	r := newRole(t, "w1", "w2")
	r.Endpoints = map[string]object{"cp1": withAddress("192.0.2.1"), "w1": withAddress("192.0.2.2")}
	known := r.Play.Run(r.operations["publish_known"], "w1", nil)
	published := r.Play.Run(r.operations["find_work"], "w1", nil).Strings("uninspected")
	if known["inspection"] != publishAndInspectName || !slices.Equal(published, []string{"w1"}) {
		t.Errorf("got %v, with the facts of %v", known, published)
	}
	r.UsesFacts = true
	first := r.Play.Run(r.operations["publish_known"], "w1", nil)
	if first["facts_first"] != true || first["inspection"] != inspectName || first["publish"] != nil {
		t.Errorf("got %v", first)
	}
}

func TestTheInspectionAsksTheServersThatTheFactsWillName(t *testing.T) {
	r := newRole(t, "w1")
	r.converge("w1")
	r.Endpoints = map[string]object{"cp1": withAddress("192.0.2.1"), "w1": withAddress("192.0.2.2")}
	r.Variables["all"] = object{"kubeadm_discovery_address": "stale.example:1", "endpoint_facts_rules": "legacy"}
	dial := r.hosts["w1"].Dial
	r.hosts["w1"].Dial = func(server string, credentials kube.Credentials) kube.API {
		if !strings.HasSuffix(server, ":443") { // the legacy rules have their own port
			t.Errorf("it asked %s", server)
		}
		return dial(server, credentials)
	}
	result := r.Play.Run(r.operations["publish_and_inspect"], "w1", nil)
	if result.Failure() != "" || result["state"] != "joined" || result["publish"] == nil {
		t.Errorf("got %v", result)
	}
	waiting := r.Play.Run(r.operations["find_work"], "w1", nil)
	if !slices.Equal(waiting.Strings("inspected"), r.Inventory.Batch) {
		t.Errorf("got %v", waiting)
	}
}

func TestAHostWhoseFactsCannotBeWorkedOutIsNotTouched(t *testing.T) {
	r := newRole(t, "w1")
	r.Endpoints = map[string]object{"w1": withAddress("192.0.2.2")}
	result := r.Play.Run(r.operations["publish_and_inspect"], "w1", nil)
	if !strings.Contains(result.Failure(), "cp1: its address is unknown") || result["state"] != nil {
		t.Errorf("got %v", result)
	}
}

func TestThePluginIsToldWhereATokenIsRead(t *testing.T) {
	for verb, op := range newRole(t, "w1").operations {
		for _, field := range op.Declaration().Fields {
			if field.HasSecret != slices.Contains(field.Values, "kubeadm_join_token") {
				t.Errorf("%s.%s has_secret is %v", verb, field.Name, field.HasSecret)
			}
		}
	}
}
