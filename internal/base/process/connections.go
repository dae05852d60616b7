package process

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ClientsOf returns the processes that have a TCP connection to one of some ports, in our own network namespace.
// It leaves out this process, and any that listens on such a port itself.
func ClientsOf(proc string, ports []int) ([]Process, error) {
	connected, listening := socketsAt(proc, ports)
	if len(connected) == 0 {
		return nil, nil
	}
	all, err := List(proc)
	return slices.DeleteFunc(all, func(one Process) bool {
		isClient, isServer := false, false
		dir := filepath.Join(proc, strconv.Itoa(one.PID), "fd")
		descriptors, _ := os.ReadDir(dir) // it may have ended
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(filepath.Join(dir, descriptor.Name()))
			isClient, isServer = isClient || connected[target], isServer || listening[target]
		}
		return !isClient || isServer || one.PID == os.Getpid()
	}), err
}

// IsListening reports whether anything listens on a TCP port, in our own network namespace.
func IsListening(proc string, port int) bool {
	_, listening := socketsAt(proc, []int{port})
	return len(listening) > 0
}

// socketsAt names each socket as the link of a file descriptor does.
func socketsAt(proc string, ports []int) (connected, listening map[string]bool) {
	const local, remote, state, inode = 1, 2, 3, 9 // the columns; see proc_net(5)
	const established, listens = "01", "0A"
	hasPort := func(address string) bool {
		_, digits, _ := strings.Cut(address, ":")
		port, err := strconv.ParseUint(digits, 16, 16)
		return err == nil && slices.Contains(ports, int(port))
	}
	connected, listening = map[string]bool{}, map[string]bool{}
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(filepath.Join(proc, "net", table)) // a kernel may lack IPv6
		for line := range strings.Lines(string(text)) {
			switch row := strings.Fields(line); {
			case len(row) <= inode:
			case row[state] == established && hasPort(row[remote]):
				connected["socket:["+row[inode]+"]"] = true
			case row[state] == listens && hasPort(row[local]):
				listening["socket:["+row[inode]+"]"] = true
			}
		}
	}
	return connected, listening
}
