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

// Command is the [Program] in one folder.
type Command struct {
	BinDir  string
	Timeout time.Duration // of each run
}

// usualFolders are kubespray's, which is the default, that of the distributions' packages, and Flatcar's.
var usualFolders = []string{"/usr/local/bin", "/usr/bin", "/opt/bin"}

func (c Command) path() string { return findIn(c.BinDir, usualFolders) }

// findIn looks further only from the default folder. In any other, the user means that kubeadm and no other.
func findIn(dir string, usual []string) string {
	if filepath.Clean(dir) == usual[0] {
		for _, folder := range usual {
			if path, err := exec.LookPath(filepath.Join(folder, "kubeadm")); err == nil {
				return path
			}
		}
	}
	return filepath.Join(dir, "kubeadm")
}

// Validate implements [Program].
func (c Command) Validate(ctx context.Context, config []byte) error {
	return c.run(ctx, []string{"config", "validate", "--config", memoryPath(0)}, config)
}

// Join implements [Program].
func (c Command) Join(ctx context.Context, configPath string, join Join) error {
	return c.run(ctx, join.Args(configPath))
}

// UploadCerts implements [Program].
func (c Command) UploadCerts(ctx context.Context, config, kubeconfig []byte) error {
	return c.run(ctx, []string{
		"init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print",
		"--config=" + memoryPath(0), "--kubeconfig=" + memoryPath(1),
	}, config, kubeconfig)
}

// memoryPath is the path at which kubeadm finds the nth of the files given to [Command.run].
func memoryPath(n int) string { return fmt.Sprintf("/proc/self/fd/%d", 3+n) }

// run gives kubeadm files that exist only in memory, so that a kill leaves no secret on disk.
func (c Command) run(ctx context.Context, args []string, files ...[]byte) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, c.path(), args...)
	command.Stdout, command.Stderr, command.Env = &stdout, &stderr, c.environment()
	for _, content := range files {
		fd, err := unix.MemfdCreate("keelson", unix.MFD_CLOEXEC)
		if err != nil {
			return fmt.Errorf("cannot make a file in memory: %w", err)
		}
		file := os.NewFile(uintptr(fd), "memory")
		defer file.Close()
		if _, err := file.Write(content); err != nil {
			return err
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
		return nil
	case command.Process == nil:
		return fmt.Errorf("cannot run kubeadm: %w: install it, or set bin_dir to its folder", err)
	case ctx.Err() != nil:
		return interrupted(stdout.String(), fmt.Sprintf("kubeadm did not finish in %s, and was ended", c.Timeout))
	case !command.ProcessState.Exited():
		return interrupted(stdout.String(), "kubeadm was ended by "+err.Error())
	default:
		return parseFailure(stderr.String())
	}
}

// environment drops the proxy variables, which kubeadm would copy into the static manifests.
func (c Command) environment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(strings.ToLower(name), "_proxy")
	})
	return append(kept, "PATH="+filepath.Dir(c.path())+":"+os.Getenv("PATH")+":/usr/sbin:/sbin")
}
