package process

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"keelson/internal/base/lazy"
)

// RunShell runs a command line that the user wrote. When it outlasts the limit, it is killed with its children.
func RunShell(ctx context.Context, line string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	command := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second // a daemon that it starts may keep the output open
	output, err := command.CombinedOutput()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		err = fmt.Errorf("it did not end within %s, and was killed", limit)
	}
	return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(output)))
}

var plainWord = lazy.Regexp(`^[\w.,:/=-]+$`)

// Quote makes one word of a text, for a command that will be pasted into a shell.
func Quote(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
