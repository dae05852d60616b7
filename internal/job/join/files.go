package join

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"keelson/internal/base/lazy"
	"keelson/internal/base/safefile"
	"keelson/internal/system/kubeadm"
)

// validateSettings has kubeadm read the configuration, with a placeholder for the discovery, which we check ourselves.
func (j *joiner) validateSettings(ctx context.Context) error {
	text, err := kubeadm.JoinConfiguration(j.configVersion, j.Node, kubeadm.PlaceholderDiscovery())
	if err != nil || !j.Validate {
		return err
	}
	if err := j.Kubeadm.Validate(ctx, text); err != nil {
		return fmt.Errorf("kubeadm refuses the join configuration: %w", err)
	}
	return nil
}

func (a *attempt) writeConfiguration(context.Context) error {
	if a.configVersion == kubeadm.V1beta3 && len(a.Timeouts) > 0 {
		a.warnf("This host's kubeadm takes no timeouts but discovery_timeout, so the others were left out.")
	}
	text, err := kubeadm.JoinConfiguration(a.configVersion, a.Node, kubeadm.Discovery{
		Token:      a.Token,
		File:       a.DiscoveryFile,
		Endpoint:   strings.TrimPrefix(a.cluster.server, "https://"),
		Pins:       a.Pins,
		CACertPath: a.caCertPath(),
	})
	if err != nil {
		return err
	}
	if a.DiscoveryFile != "" && a.ClusterInfo != nil {
		if err := a.edit(a.DiscoveryFile, a.ClusterInfo.Text, safefile.Options{NewMode: 0o644}); err != nil {
			return err
		}
	}
	a.wroteConfiguration = true
	return a.edit(a.ConfigPath, text, safefile.Options{Attributes: safefile.Attributes{Mode: "0640"}, NewMode: 0o640})
}

// clearTheWay moves, copies and removes the files that the plan names.
func (a *attempt) clearTheWay(context.Context) error {
	for _, path := range a.plan.MoveAside {
		aside := a.asidePath(path)
		if err := a.change("move "+path+" aside to "+aside, func() error { return os.Rename(path, aside) }); err != nil {
			return err
		}
	}
	for _, path := range a.plan.BackUp {
		description := "back up " + path + ", which kubeadm writes again"
		if err := a.change(description, func() error { return a.backUp(path) }); err != nil {
			return err
		}
	}
	for _, path := range a.plan.Remove {
		description := "remove " + path + ", which an unfinished join made"
		if err := a.change(description, func() error { return os.Remove(path) }); err != nil {
			return err
		}
	}
	return nil
}

func (j *joiner) asidePath(path string) string { return j.Layout.AsidePath(path, j.Clock.Now()) }

// edit gives a file its content, and keeps a backup of any other that it had.
func (j *joiner) edit(path string, content []byte, options safefile.Options) error {
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if bytes.Equal(before, content) {
		return nil
	}
	if !j.Check {
		if err := j.replace(path, content, options); err != nil {
			return err
		}
	}
	j.report.Actions = append(j.report.Actions, "write "+path)
	j.report.Edits = append(j.report.Edits, Edit{path, redact(before), redact(content)})
	return nil
}

func (j *joiner) replace(path string, content []byte, options safefile.Options) error {
	if exists(path) {
		if err := j.backUp(path); err != nil {
			return err
		}
	}
	return safefile.WriteWithDir(path, content, 0o755, options)
}

func (j *joiner) backUp(path string) error {
	backup := j.asidePath(path)
	if err := safefile.Copy(path, backup); err != nil {
		return err
	}
	j.report.Backups = append(j.report.Backups, backup)
	return nil
}

// secretValue matches the secrets of a join configuration or a kubeconfig, an earlier run's too.
var secretValue = lazy.Regexp(`(?i)((?:token|certificateKey|key-data)["']?\s*:[ \t]*)\S+` + // a field's value
	`|\b[a-z0-9]{6}\.[a-z0-9]{16}\b` + // a token anywhere
	`|(?m:^\s*[0-9a-f]{64}\s*$)`) // a certificate key on a line of its own

func redact(text []byte) string { return secretValue().ReplaceAllString(string(text), "${1}********") }
