package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"keelson": main, "AnsiballZ_yedit": main})
}

// TestScripts runs the real main on each script in each folder of testdata.
func TestScripts(t *testing.T) {
	folders, err := filepath.Glob("testdata/*")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		if filepath.Ext(folder) != "" {
			continue
		}
		t.Run(filepath.Base(folder), func(t *testing.T) {
			testscript.Run(t, testscript.Params{Dir: folder, Condition: machineAllows})
		})
	}
}

// machineAllows answers a script's conditions [trace] and [mount], which containers and hardened hosts may forbid.
func machineAllows(condition string) (bool, error) {
	probes := map[string][]string{"trace": {"strace", "true"}, "mount": {"unshare", "-rm", "true"}}
	probe, known := probes[condition]
	if !known {
		return false, fmt.Errorf("unknown condition %q", condition)
	}
	return exec.Command(probe[0], probe[1:]...).Run() == nil, nil
}
