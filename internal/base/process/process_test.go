package process

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"keelson/internal/base/clock"
)

func isAlive(t *testing.T, pid int) bool {
	all, err := List("/proc")
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(all, func(p Process) bool { return p.PID == pid })
}

func TestACommandThatOutlastsItsLimitEndsWithItsChildren(t *testing.T) {
	file := filepath.Join(t.TempDir(), "pid")
	err := RunShell(t.Context(), fmt.Sprintf("sleep 600 & echo $! >%s; wait", file), time.Second)
	if err == nil || !strings.Contains(err.Error(), "did not end within 1s") {
		t.Fatalf("got %v", err)
	}
	text, _ := os.ReadFile(file)
	child, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		t.Skip("the shell did not start within the limit")
	}
	err = clock.Await(t.Context(), clock.System{}, time.Minute, func() error {
		if isAlive(t, child) {
			return fmt.Errorf("the child %d lives on", child)
		}
		return nil
	})
	if err != nil || !isAlive(t, os.Getpid()) {
		t.Error(err)
	}
}

func TestAFailureCarriesItsOutput(t *testing.T) {
	if err := RunShell(t.Context(), "true", time.Minute); err != nil {
		t.Error(err)
	}
	err := RunShell(t.Context(), "echo no such unit >&2; exit 5", time.Minute)
	if err == nil || err.Error() != "exit status 5: no such unit" {
		t.Errorf("got %v", err)
	}
}
