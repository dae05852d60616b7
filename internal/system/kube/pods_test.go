package kube

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheCallsOfADepartureAreSpelledAsTheAPIWantsThem(t *testing.T) {
	var calls []string
	server, config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls = append(calls, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL, body)))
		fmt.Fprint(w, `{"items": [{"spec": {"volumes": [{"emptyDir": {}}]}, "status": {"phase": "Running"}, "metadata":
			{"namespace": "a", "name": "b", "uid": "u",
"ownerReferences": [{"kind": "X"}, {"kind": "Job", "controller": true}]}}]}`)
	})
	ctx, api := t.Context(), Dial(server.URL, Credentials{CAs: config.CAs})
	pods, err := api.PodsOn(ctx, "w1")
	if err != nil {
		t.Fatal(err)
	}
	if pod := pods[0]; pod.Controller() != "Job" || !pod.HasEmptyDir() || pod.HasEnded() || pod.IsMirror() {
		t.Errorf("%s is read as %#v", pod, pod)
	}
	var patch ConfigMapPatch
	patch.Metadata.Annotations = map[string]*string{"due": nil}
	err = errors.Join(api.Evict(ctx, pods[0], 0), api.DeleteNode(ctx, "w1"),
		api.AnnotateDaemonSet(ctx, "d", map[string]string{"k": "v"}),
		api.PatchConfigMap(ctx, ConfigMapName{"a", "c"}, patch))
	want := []string{
		"GET /api/v1/pods?fieldSelector=spec.nodeName%3Dw1&limit=200",
		`POST /api/v1/namespaces/a/pods/b/eviction {"apiVersion":"policy/v1",` +
			`"deleteOptions":{"gracePeriodSeconds":0,"preconditions":{"uid":"u"}},"kind":"Eviction","metadata":{"name":"b"}}`,
		"DELETE /api/v1/nodes/w1",
		`PATCH /apis/apps/v1/namespaces/kube-system/daemonsets/d ` +
			`{"spec":{"template":{"metadata":{"annotations":{"k":"v"}}}}}`,
		`PATCH /api/v1/namespaces/a/configmaps/c {"metadata":{"annotations":{"due":null}}}`,
	}
	if diff := cmp.Diff(want, calls); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestVolumesAndLeasesAreReadAsTheAPIGivesThem(t *testing.T) {
	server, config := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer, found := map[string]string{
			"/api/v1/pods": `{"items": [{"metadata": {"namespace": "a", "name": "b"},
				"spec": {"volumes": [{"name": "e", "emptyDir": {}},
				{"name": "scratch", "ephemeral": {}}, {"persistentVolumeClaim": {"claimName": "data"}},
				{"persistentVolumeClaim": {"claimName": "gone"}}]}}]}`,
			"/api/v1/namespaces/a/persistentvolumeclaims/b-scratch": `{"spec": {"volumeName": "pv1"}}`,
			"/api/v1/namespaces/a/persistentvolumeclaims/data":      `{"spec": {"volumeName": "pv2"}}`,
			"/apis/storage.k8s.io/v1/volumeattachments": `{"items": [
				{"spec": {"nodeName": "w1", "source": {"persistentVolumeName": "pv3"}}},
				{"spec": {"nodeName": "w2", "source": {"persistentVolumeName": "pv4"}}}]}`,
			"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/w1": `{"spec":
				{"renewTime": "then", "leaseDurationSeconds": 40}}`,
		}[r.URL.Path]
		if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, answer)
	})
	ctx, api := t.Context(), Dial(server.URL, Credentials{CAs: config.CAs})
	pods, _ := api.PodsOn(ctx, "w1")
	got := fmt.Sprintln(api.VolumesOf(ctx, pods[0])) + fmt.Sprintln(api.VolumesAttachedTo(ctx, "w1")) +
		fmt.Sprintln(api.NodeLease(ctx, "w1")) + fmt.Sprintln(api.NodeLease(ctx, "w2"))
	if diff := cmp.Diff("[pv1 pv2] <nil>\n[pv3] <nil>\n{then 40} <nil>\n{ 0} <nil>\n", got); diff != "" {
		t.Error(diff)
	}
}
