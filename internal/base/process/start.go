package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// StartShell starts a command line that the user wrote, and leaves it running when it outlasts the patience.
// It reports only a failure that comes sooner.
func StartShell(line string, patience time.Duration) error {
	// With a pipe, the command would die at its first word after we have gone.
	output, err := os.CreateTemp("", "keelson-")
	if err != nil {
		return err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	command := exec.Command("/bin/sh", "-c", line)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Stdout, command.Stderr = output, output
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err = <-ended:
	case <-time.After(patience):
	}
	if err == nil {
		return nil
	}
	said, _ := io.ReadAll(io.NewSectionReader(output, 0, 4096)) // the exit status alone will do
	return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(said)))
}
