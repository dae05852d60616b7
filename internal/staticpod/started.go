package staticpod

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"keelson/internal/process"
)

// tick is the unit of a process's start time, on every architecture that we build for.
const tick = 10 * time.Millisecond

// StartedAt returns when the pod's process started, or false when it has none.
func (p *Pod) StartedAt() (time.Time, bool) {
	var sinceBoot unix.Timespec
	running, _ := p.Processes() // a list that cannot be read is empty
	if len(running) == 0 || unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return time.Time{}, false
	}
	ticks, err := strconv.ParseInt(running[0].Start, 10, 64)
	return time.Now().Add(time.Duration(ticks)*tick - time.Duration(sinceBoot.Nano())), err == nil
}

// isNamesake spots the same program in another pod, such as a tenant's etcd: it has other files than the manifest's.
func (p *Pod) isNamesake(candidate process.Process) bool {
	commandLine, _ := os.ReadFile(filepath.Join(p.Proc, strconv.Itoa(candidate.PID), "cmdline"))
	if len(commandLine) == 0 {
		return false
	}
	words := strings.Split(string(commandLine), "\x00")
	return slices.ContainsFunc([]string{"data-dir", "kubeconfig", "tls-cert-file"}, func(flag string) bool {
		return p.Flag(flag) != "" && !slices.Contains(words, "--"+flag+"="+p.Flag(flag))
	})
}
