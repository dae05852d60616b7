package safefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Command makes a validator that runs argv, with each "%s" standing for the file. No shell is involved.
func Command(argv ...string) func(path string) error {
	return func(path string) error {
		words := slices.Clone(argv)
		for i, word := range words {
			words[i] = strings.ReplaceAll(word, "%s", path)
		}
		command := exec.CommandContext(context.Background(), words[0], words[1:]...)
		command.WaitDelay = 200 * time.Millisecond // a child that it leaves running keeps the output open
		output, err := command.CombinedOutput()
		if err == nil || errors.Is(err, exec.ErrWaitDelay) {
			return nil
		}
		// Not wrapped: the validator's "permission denied" is no reason for an unsafe write.
		return fmt.Errorf("validation failed, so nothing was written: %s: %s", err.Error(), bytes.TrimSpace(output))
	}
}

// Vet looks up the owner and group, and validates data in a private directory. It is for a
// caller that must change something before the write, and could not take that back.
func (o Options) Vet(data []byte) error {
	if _, err := o.Numeric(); err != nil || o.Validate == nil {
		return err
	}
	dir, err := os.MkdirTemp("", "keelson")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	_, err = stage(filepath.Join(dir, "new"), "", fromBytes(data), Options{Validate: o.Validate})
	return err
}
