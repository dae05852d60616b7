// Package kubeadm runs the installed kubeadm, writes the configuration that it takes, and reads its failures.
//
// The packages below it do the rest of a join: join works on the joining host, grant on a control-plane
// host, and stacked decides about etcd members. None of them ever runs "kubeadm reset", which empties
// /var/lib/etcd and the certificate and manifest folders whoever owns what is in them.
package kubeadm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Command is the kubeadm of one folder.
type Command struct {
	BinDir  string
	Timeout time.Duration
}

// MemoryFile is the path at which kubeadm finds the nth of the files given to [Command.RunWith].
func MemoryFile(n int) string { return fmt.Sprintf("/proc/self/fd/%d", 3+n) }

// Run runs kubeadm and returns its standard output. Its failure is a [*Failure].
func (c Command) Run(args ...string) (string, error) { return c.RunWith(nil, args...) }

// RunWith is Run with files that exist only in memory, so that a kill leaves no secret on disk.
func (c Command) RunWith(files [][]byte, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), c.Timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, filepath.Join(c.BinDir, "kubeadm"), args...)
	command.Stdout, command.Stderr, command.Env = &stdout, &stderr, c.environment()
	for _, content := range files {
		fd, err := unix.MemfdCreate("keelson", unix.MFD_CLOEXEC)
		if err != nil {
			return "", fmt.Errorf("cannot make a file in memory: %w", err)
		}
		file := os.NewFile(uintptr(fd), "memory")
		defer file.Close()
		if _, err := file.Write(content); err != nil {
			return "", err
		}
		command.ExtraFiles = append(command.ExtraFiles, file)
	}
	// kubeadm must not outlive this process, or it would race the next run. The signal follows the starting thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = 2 * time.Second

	switch err := command.Run(); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case command.Process == nil:
		return "", fmt.Errorf("cannot run kubeadm: %w: install it, or set bin_dir to its folder", err)
	case ctx.Err() != nil:
		return "", interrupted(stdout.String(), fmt.Sprintf("kubeadm did not finish in %s, and was ended", c.Timeout))
	case !command.ProcessState.Exited():
		return "", interrupted(stdout.String(), "kubeadm was ended by "+err.Error())
	default:
		return "", parseFailure(stderr.String())
	}
}

// Minor returns the minor version: 34 for 1.34.3.
func (c Command) Minor() (int, error) {
	version, err := c.Run("version", "--output=short")
	if err != nil {
		return 0, err
	}
	var minor int
	if _, err := fmt.Sscanf(version, "v1.%d.", &minor); err != nil {
		return 0, fmt.Errorf("the kubeadm in %s gives its version as %q, not as v1.N.N", c.BinDir, strings.TrimSpace(version))
	}
	return minor, nil
}

// Validate asks kubeadm whether it takes the configuration in a file.
func (c Command) Validate(path string) error {
	if _, err := c.Run("config", "validate", "--config", path); err != nil {
		return fmt.Errorf("kubeadm refuses the join configuration: %w", err)
	}
	return nil
}

// environment drops the proxy variables, which kubeadm would copy into the static manifests.
func (c Command) environment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(strings.ToLower(name), "_proxy")
	})
	return append(kept, "PATH="+c.BinDir+":"+os.Getenv("PATH")+":/usr/sbin:/sbin")
}
