package program

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/system/service"
)

func manifestOf(t *testing.T, container string) *Manifest {
	t.Helper()
	manifest, err := ParseManifest("etcd.yaml", "spec:\n  containers:\n  - {name: sidecar, command: [sh]}\n"+
		"  - name: etcd\n    "+strings.ReplaceAll(container, "\n", "\n    ")+"\n")
	if err != nil {
		t.Fatal(err)
	}
	return manifest
}

func TestEverySpellingOfAFlagIsRead(t *testing.T) {
	for _, container := range []string{
		"command: [etcd, --data-dir=/d, --force-new-cluster=true]",
		"command: [/usr/bin/etcd, --data-dir, /d, --force-new-cluster]",
		"command: [etcd, -force-new-cluster, -data-dir=/d]",
		"command: [etcd, --data-dir=/old, --force_new_cluster]\nargs: [--data_dir, /d]",
		"args: [--data-dir=/d, --force-new-cluster]",
		"args: [etcd, --data-dir=/d, --force-new-cluster]",
		"command: [/go-runner, --also-stdout=false, etcd, --data-dir=/d, --force-new-cluster]",
		"command: [etcd, --data-dir=$(DIR), --force-new-cluster]\nenv: [{name: D, value: d}, {name: DIR, value: /$(D)}]",
	} {
		command, err := manifestOf(t, container).Command("etcd")
		if err != nil || command.Flags.Get("data-dir") != "/d" || command.Flags.Get("force-new-cluster") != "true" {
			t.Errorf("%s: got %+v, %v", container, command, err)
		}
	}
}

func TestValuesThatLookLikeSomethingElseAreKept(t *testing.T) {
	container := `command: [etcd, --log, "-", --most, "-1", --a=$$(A), --b=$(UNSET), "--list=x,y", --list, z]` +
		"\nenv: [{name: A, value: a}]"
	command, err := manifestOf(t, container).Command("etcd")
	if err != nil {
		t.Fatal(err)
	}
	flags := command.Flags
	got := append([]string{flags.Get("log"), flags.Get("most"), flags.Get("a"), flags.Get("b")}, flags.List("list")...)
	if diff := cmp.Diff([]string{"-", "-1", "$(A)", "$(UNSET)", "x", "y", "z"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatCannotBeReadIsRefusedByNameAndNeverQuoted(t *testing.T) {
	const fromKubelet = "valueFrom: {fieldRef: {fieldPath: status.podIP}}}]"
	for container, want := range map[string]string{
		`command: [sh, -c, "exec etcd --token=hunter2"]`:              "starts etcd through sh",
		`command: [env, A=hunter2, etcd]`:                             "starts etcd through env",
		`command: [etcd, --a=b, hunter2]`:                             "word 3 of the command in etcd.yaml",
		`command: [etcd, "--token hunter2"]`:                          "--token and its value in one word",
		"command: [etcd, --a=$(IP)]\nenv: [{name: IP, " + fromKubelet: "takes IP from valueFrom",
		"command: [etcd]\nenv: [{name: ETCD_NAME, " + fromKubelet:     "takes ETCD_NAME from valueFrom",
	} {
		_, err := manifestOf(t, container).Command("etcd")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", container, err)
		}
	}
	if _, err := ParseManifest("a.yaml", "spec: {containers: [{command: [etcd, --count, 5]}]}"); err == nil ||
		!strings.Contains(err.Error(), "put it in quotes") {
		t.Errorf("got %v", err)
	}
}

func TestAPathGoesThroughTheDeepestMount(t *testing.T) {
	manifest, err := ParseManifest("etcd.json", `{"spec": {
		"containers": [{"command": ["etcd"], "workingDir": "/var/lib", "volumeMounts": [
			{"name": "disk", "mountPath": "/var/lib/etcd/", "subPath": "main"},
			{"name": "scratch", "mountPath": "/var/lib/etcd/tmp"},
			{"name": "file", "mountPath": "/ca.crt"}]}],
		"volumes": [{"name": "disk", "hostPath": {"path": "/mnt"}}, {"name": "scratch", "emptyDir": {}},
			{"name": "file", "hostPath": {"path": "/pki/other.crt"}}]}}`)
	if err != nil {
		t.Fatal(err)
	}
	command, _ := manifest.Command("etcd")
	for path, want := range map[string]string{
		"/var/lib/etcd": "/mnt/main", "etcd/member": "/mnt/main/member", "/var/lib/etcd/tmp/a": "",
		"/var/lib/etcd2": "/var/lib/etcd2", "/ca.crt": "/pki/other.crt", "": "",
	} {
		if got, isMounted := command.OnHost(path); got != want || isMounted != (want != "" && want != path) {
			t.Errorf("%s is %q, %v", path, got, isMounted)
		}
	}
}

func TestAnEditKeepsAFlagsSpellingAndLeavesOne(t *testing.T) {
	for before, after := range map[string]string{
		"command: [etcd, -list=a, --other]  # mine":             "command: [etcd, -list=x, --other]  # mine",
		"command:\n- etcd\nargs:\n- --list\n- a\n- --list=b":    "command:\n- etcd\nargs:\n- --list\n- x",
		"command: [etcd, --list=a]\nargs: [--list, b, --other]": "command: [etcd, --list=x]\nargs: [--other]",
		"command: [etcd, --other]":                              "command: [etcd, --other]",
	} {
		edited, err := manifestOf(t, before).WithFlag("etcd", "list", "x")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(manifestOf(t, after).Text, edited.Text); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAUnitIsReadWithItsEnvironmentFiles(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"first.env": "A=first\r\nB=first\nexport C=1\n", "more.1": "B=last\nARGS='--two \"a b\" --bare'\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	unit := service.Unit{
		Name: "etcd", Environment: map[string]string{"A": "unit", "D": "unit"},
		EnvFiles: []string{dir + "/first.env", dir + "/missing.env", dir + "/more.*"},
		Commands: [][]string{{"/usr/bin/nice", "-n5", "/opt/etcd", "--one=${B}$$", "$ARGS", "$UNSET"}},
	}
	command, err := OfUnit("etcd", unit)
	if err != nil {
		t.Fatal(err)
	}
	flags, env := command.Flags, command.Env
	got := []string{env["A"], env["C"], env["D"], flags.Get("one"), flags.Get("two"), flags.Get("bare")}
	if diff := cmp.Diff([]string{"first", "", "unit", "last$", "a b", "true"}, got); diff != "" {
		t.Error(diff)
	}
	if len(command.EnvFiles) != 3 || !strings.Contains(command.Ignored["C"], "first.env has `export` before C") {
		t.Errorf("got %q and %q", command.EnvFiles, command.Ignored)
	}
	unit.Commands = [][]string{{"/bin/bash", "-c", "GOMAXPROCS=$(nproc)", "/usr/bin/etcd"}}
	if _, err := OfUnit("etcd", unit); err == nil || !strings.Contains(err.Error(), "starts etcd through bash") {
		t.Errorf("got %v", err)
	}
}
