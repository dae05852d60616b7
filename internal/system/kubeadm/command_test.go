package kubeadm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/retry"
)

func standIn(t *testing.T, script string) Command {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "kubeadm"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	return Command{BinDir: dir, Timeout: time.Minute}
}

// release is a kubeadm that knows these versions and phases, and checks them in the order that the real one does.
func release(t *testing.T, versions, phases string) Command {
	return standIn(t, fmt.Sprintf(`
		grep -qE '^apiVersion: kubeadm.k8s.io/(%s)$' /proc/self/fd/3 || { echo unknown configuration APIs >&2; exit 1; }
		[ "$1" = join ] || exit 0
		for phase in $(echo "${2#--skip-phases=}" | tr , ' '); do
			echo " %s " | grep -qF " $phase " || { echo "error: invalid phase name: $phase" >&2; exit 1; }
		done
		echo it would have joined >&2; exit 1`, versions, phases))
}

func TestKubeadmIsAskedWhatItHas(t *testing.T) {
	asked := []string{PhaseEtcdJoin, PhaseCheckEtcd, PhaseOldEtcdJoin, "mistyped"}
	for name, c := range map[string]struct {
		versions, phases string
		version          ConfigVersion
		missing          string
	}{
		"1.29": {"v1beta3", "check-etcd control-plane-join/etcd", V1beta3, "etcd-join mistyped"},
		"1.35": {"v1beta3|v1beta4", "check-etcd etcd-join control-plane-join/etcd", V1beta4, "mistyped"},
		"1.36": {"v1beta3|v1beta4", "check-etcd etcd-join", V1beta4, "control-plane-join/etcd mistyped"},
	} {
		command := release(t, c.versions, c.phases)
		version, err := command.ConfigVersion(t.Context())
		if version != c.version || err != nil {
			t.Errorf("%s: got %q, %v", name, version, err)
		}
		missing, err := command.MissingPhases(t.Context(), version, asked)
		if diff := cmp.Diff(strings.Fields(c.missing), missing); diff != "" || err != nil {
			t.Error(name, diff, err)
		}
		if missing, err := command.MissingPhases(t.Context(), version, asked[1:2]); missing != nil || err != nil {
			t.Errorf("%s: a phase that it has gave %v, %v", name, missing, err)
		}
	}
}

func TestAKubeadmThatCannotBeUnderstoodIsRefused(t *testing.T) {
	command := release(t, "v2", "")
	if _, err := command.ConfigVersion(t.Context()); err == nil || !strings.Contains(err.Error(), "takes neither") {
		t.Errorf("its version: %v", err)
	}
	_, err := command.MissingPhases(t.Context(), V1beta4, []string{PhasePreflight})
	if err == nil || !strings.Contains(err.Error(), "cannot tell which phases") {
		t.Errorf("its phases: %v", err)
	}
}

func TestAMissingKubeadmNamesTheSetting(t *testing.T) {
	_, err := Command{t.TempDir(), time.Minute}.ConfigVersion(t.Context())
	if err == nil || !strings.Contains(err.Error(), "bin_dir") || retry.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}

func TestKubeadmGetsItsFilesInMemoryAndNoProxy(t *testing.T) {
	command := standIn(t, `{ cat ${6#*=} ${6#*=} ${7#*=}; echo "[$HTTPS_PROXY$no_proxy] ${PATH%%:*}"; } >&2; exit 1`)
	t.Setenv("HTTPS_PROXY", "proxy")
	t.Setenv("no_proxy", "none")
	err := command.UploadCerts(t.Context(), []byte("twice "), []byte("once "))
	if diff := cmp.Diff("twice twice once [] "+command.BinDir, fmt.Sprint(err)); diff != "" {
		t.Error(diff)
	}
}

func TestAKilledKubeadmFailsInTheLastPhaseThatPrinted(t *testing.T) {
	command := standIn(t, "echo '[preflight] a'; echo '[kubelet-start] b'; kill -KILL $$")
	err := command.Join(t.Context(), "/c", Join{})
	if failure, ok := errors.AsType[*Failure](err); !ok || failure.Phase != PhaseKubeletStart || !retry.IsTransient(err) {
		t.Errorf("got %#v", err)
	}
}

func TestKubeadmIsFoundInTheUsualFoldersUnlessAnotherIsNamed(t *testing.T) {
	usual, own := []string{t.TempDir(), t.TempDir(), t.TempDir()}, t.TempDir()
	for _, folder := range slices.Backward(usual) {
		want := filepath.Join(folder, "kubeadm")
		if err := os.WriteFile(want, nil, 0o755); err != nil {
			t.Fatal(err)
		}
		if got := findIn(usual[0]+"/", usual); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := findIn(own, usual); got != own+"/kubeadm" {
		t.Errorf("got %s", got)
	}
}
