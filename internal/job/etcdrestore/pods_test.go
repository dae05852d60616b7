package etcdrestore

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/internal/fake/clocktest"
	"keelson/internal/fake/servicetest"
	"keelson/internal/system/etcdhost"
)

const apiServerManifest = `spec:
  containers:
  - command: [kube-apiserver, --advertise-address=192.0.2.7]
`

// controlPlane is a host with a running kubelet, and these files among its manifests.
func controlPlane(t *testing.T, manifests ...string) Machine {
	t.Helper()
	m := Machine{ManifestDir: t.TempDir(), Proc: t.TempDir(), Machine: etcdhost.Machine{
		Unit:     etcdhost.Unit{Limit: time.Minute},
		Services: servicetest.Manager{"kubelet": {Running: true}},
		Clock:    clocktest.New(time.Now()),
	}}
	for _, name := range manifests {
		pod, _, _ := strings.Cut(strings.TrimPrefix(name, ".parked-"), ".")
		write(t, filepath.Join(m.ManifestDir, name), strings.Replace(apiServerManifest, "kube-apiserver", pod, 1))
	}
	return m
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func runAPIServer(t *testing.T, m Machine) {
	t.Helper()
	write(t, filepath.Join(m.Proc, "1/stat"), "1 (kube-apiserver) S"+strings.Repeat(" 7", 30))
}

func manifests(m Machine) string {
	entries, _ := os.ReadDir(m.ManifestDir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestOnlyTheControlPlaneIsParkedAndEachStepCanBeRepeated(t *testing.T) {
	m := controlPlane(t, "kube-apiserver.yaml", "kube-scheduler.yaml", "kube-vip.yaml")
	const parked = ".parked-kube-apiserver.yaml .parked-kube-scheduler.yaml kube-vip.yaml"
	inPlace := manifests(m)
	for _, c := range []struct {
		action  Action
		changed bool
		files   string
	}{{ParkPods, true, parked}, {ParkPods, false, parked}, {UnparkPods, true, inPlace}, {UnparkPods, false, inPlace}} {
		outcome, err := m.Perform(t.Context(), Step{Action: c.action})
		if err != nil || outcome.Changed != c.changed || manifests(m) != c.files {
			t.Fatalf("%+v: got %+v, %v and %s", c, outcome, err, manifests(m))
		}
	}
}

func TestAnAPIServerThatOutlivesItsManifestStopsTheRestore(t *testing.T) {
	m := controlPlane(t, "kube-apiserver.yaml")
	runAPIServer(t, m)
	_, err := m.Perform(t.Context(), Step{Action: ParkPods})
	wantError(t, err, "kube-apiserver still runs after 1m0s")
}

func TestAResumedRunFindsTheParkedPods(t *testing.T) {
	var survey Survey
	err := controlPlane(t, ".parked-kube-apiserver.yaml").SurveyControlPlane(t.Context(), &survey)
	if err != nil || !survey.HasPods || !slices.Contains(survey.Addresses, "192.0.2.7") {
		t.Errorf("got %+v and %v", survey, err)
	}
}

func TestAnAPIServerThatWeCannotStopIsRefused(t *testing.T) {
	noManifest := controlPlane(t)
	runAPIServer(t, noManifest)
	wantError(t, noManifest.SurveyControlPlane(t.Context(), &Survey{}), "stop it yourself")

	noKubelet := controlPlane(t, "kube-apiserver.yaml")
	noKubelet.Services = servicetest.Manager{"kubelet": {}}
	runAPIServer(t, noKubelet)
	wantError(t, noKubelet.SurveyControlPlane(t.Context(), &Survey{}), "start kubelet")

	request := Request{Members: []etcdhost.Host{{Name: "e1"}}, ControlPlane: []string{"cp1"}, Surveys: map[string]Survey{
		"e1":  {APIServers: []string{"192.0.2.7", "192.0.2.8"}},
		"cp1": {Addresses: []string{"192.0.2.7"}},
	}}
	wantError(t, request.checkAPIServers(), "listens at 192.0.2.8, which is no control-plane host")
}
