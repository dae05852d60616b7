// Package process lists this machine's processes, and runs a user's shell command.
package process

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Process is a live process. Its ID can be reused, but not with the same start.
type Process struct {
	PID   int
	Name  string // cut to 15 bytes by the kernel
	Start string // in clock ticks since the boot
}

// tick is the unit of a process's start time, on every architecture that we build for.
const tick = 10 * time.Millisecond

// StartedAt returns when the process started, or false when that is not known.
func (p Process) StartedAt() (time.Time, bool) {
	var sinceBoot unix.Timespec
	ticks, err := strconv.ParseInt(p.Start, 10, 64)
	if err != nil || unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return time.Time{}, false
	}
	return time.Now().Add(time.Duration(ticks)*tick - time.Duration(sinceBoot.Nano())), true
}

// Terminate sends SIGTERM, and is false if the process has ended. One that has since got its ID is left alone.
func (p Process) Terminate() bool {
	handle, _ := os.FindProcess(p.PID) // on Linux it never fails, and it stays with this process
	all, _ := List("/proc")
	return slices.Contains(all, p) && handle.Signal(unix.SIGTERM) == nil
}

// List returns the live processes in a proc file system, which is "/proc" outside tests.
func List(proc string) ([]Process, error) {
	entries, err := os.ReadDir(proc)
	var found []Process
	for _, entry := range entries {
		pid, notPID := strconv.Atoi(entry.Name())
		stat, ended := os.ReadFile(filepath.Join(proc, entry.Name(), "stat"))
		if notPID != nil || ended != nil {
			continue
		}
		// The name stands in parentheses, and may itself hold spaces and parentheses.
		open, shut := strings.IndexByte(string(stat), '('), strings.LastIndexByte(string(stat), ')')
		const state, startTime = 0, 19 // among the fields after the name; see proc_pid_stat(5)
		if fields := strings.Fields(string(stat[shut+1:])); len(fields) > startTime && fields[state] != "Z" {
			found = append(found, Process{PID: pid, Name: string(stat[open+1 : shut]), Start: fields[startTime]})
		}
	}
	return found, err
}
