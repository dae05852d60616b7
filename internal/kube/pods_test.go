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
			{"namespace": "a", "name": "b", "ownerReferences": [{"kind": "X"}, {"kind": "Job", "controller": true}]}}]}`)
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
		"GET /api/v1/pods?fieldSelector=spec.nodeName%3Dw1",
		`POST /api/v1/namespaces/a/pods/b/eviction {"apiVersion":"policy/v1",` +
			`"deleteOptions":{"gracePeriodSeconds":0},"kind":"Eviction","metadata":{"name":"b"}}`,
		"DELETE /api/v1/nodes/w1",
		`PATCH /apis/apps/v1/namespaces/kube-system/daemonsets/d ` +
			`{"spec":{"template":{"metadata":{"annotations":{"k":"v"}}}}}`,
		`PATCH /api/v1/namespaces/a/configmaps/c {"metadata":{"annotations":{"due":null}}}`,
	}
	if diff := cmp.Diff(want, calls); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
