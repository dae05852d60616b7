package hold

import (
	"os"
	"strconv"
	"strings"

	"keelson/internal/base/process"
)

// Process names a process of a controller, for as long as that is not rebooted.
type Process struct {
	Space string `json:"space"` // the boot and the PID namespace; empty when they are not known
	PID   int    `json:"pid"`
	Start string `json:"start"`
}

// Processes are the live processes of one controller.
type Processes struct {
	Space  string         `json:"space"`
	Starts map[int]string `json:"starts"` // by PID
}

// LocalProcesses lists this machine's. Where they cannot be listed it returns none, and then only the lease counts.
func LocalProcesses() Processes {
	boot, noBoot := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, noNamespace := os.Readlink("/proc/self/ns/pid")
	all, noList := process.List("/proc")
	if noBoot != nil || noNamespace != nil || noList != nil {
		return Processes{}
	}
	found := Processes{Space: strings.TrimSpace(string(boot)) + " " + namespace, Starts: map[int]string{}}
	for _, p := range all {
		found.Starts[p.PID] = p.Start
	}
	// Under the mount option hidepid, another user's live run would pass for ended. Process 1 is always root's.
	if _, seesAll := found.Starts[1]; !seesAll {
		return Processes{}
	}
	return found
}

// Find returns the name of a live process, or one that never counts as ended.
func (p Processes) Find(pid int) Process {
	if start, alive := p.Starts[pid]; alive {
		return Process{Space: p.Space, PID: pid, Start: start}
	}
	return Process{}
}

// HasEnded reports whether a process ran on this controller, and no longer does. One that began after every process
// of the list is not known to have.
func (p Processes) HasEnded(process Process) bool {
	if process.Space == "" || process.Space != p.Space || p.Starts[process.PID] == process.Start {
		return false
	}
	began, _ := strconv.Atoi(process.Start)
	for _, start := range p.Starts {
		if ticks, _ := strconv.Atoi(start); ticks >= began {
			return true
		}
	}
	return false
}
