package service

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// standIn puts a script in the place of systemctl, and returns its folder.
func standIn(t *testing.T, script string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "systemctl"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	return dir
}

func TestOnlyAUnitThatSurvivesARebootIsEnabled(t *testing.T) {
	for script, want := range map[string]struct {
		enabled bool
		refusal string
	}{
		"echo enabled":                    {enabled: true},
		"echo static":                     {enabled: true},
		"echo enabled-runtime":            {},
		"echo disabled; exit 1":           {},
		"echo masked; exit 1":             {refusal: "systemctl unmask kubelet"},
		"echo 'No such file' >&2; exit 1": {refusal: "install it: exit status 1: No such file"},
	} {
		standIn(t, script)
		enabled, err := Systemd{}.IsEnabled(t.Context(), "kubelet")
		refused := err != nil && strings.Contains(err.Error(), want.refusal)
		if enabled != want.enabled || refused != (want.refusal != "") {
			t.Errorf("%s: got %v, %v", script, enabled, err)
		}
	}
}

func TestChangesReachSystemctlAndItsFailureIsQuoted(t *testing.T) {
	dir := standIn(t, `echo "$@" >>"${0%/*}/log"; [ $1 != restart ] || { echo Job failed >&2; exit 1; }`)
	manager, ctx := Systemd{}, t.Context()
	err := errors.Join(manager.Enable(ctx, "a"), manager.Stop(ctx, "b"), manager.Restart(ctx, "c"))
	log, _ := os.ReadFile(filepath.Join(dir, "log"))
	const want = "cannot restart the unit c: exit status 1: Job failed"
	if string(log) != "enable a\nstop b\nrestart c\n" || err == nil || err.Error() != want {
		t.Errorf("got %q, %v", log, err)
	}
}
