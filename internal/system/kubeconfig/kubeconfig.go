// Package kubeconfig reads the format of a kubeconfig. Unlike package kube it has no TLS, so the small binary has it.
package kubeconfig

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"
)

// ErrNoCA means that a kubeconfig has a server, and nothing by which to tell whose it is.
var ErrNoCA = errors.New("it names a server, and no CA certificate that can be read")

// File is a whole kubeconfig.
type File struct {
	Clusters, Contexts, Users []Entry
	Current                   string `yaml:"current-context"`
}

// Entry is a cluster, a context or a user.
type Entry struct {
	Name                   string
	Cluster, Context, User map[string]any
}

// Parse leaves out the parser's own message, which can quote a key from the file.
func Parse(text []byte) (file File, err error) {
	if yaml.Unmarshal(text, &file) != nil {
		err = errors.New("it is not a kubeconfig in valid YAML")
	}
	return file, err
}

// Pick returns the entry of that name, or the first: cluster-info has one nameless cluster and no context.
func Pick(entries []Entry, name any) Entry {
	if len(entries) == 0 {
		return Entry{}
	}
	return entries[max(0, slices.IndexFunc(entries, func(entry Entry) bool { return entry.Name == name }))]
}

// Content returns what a field holds, inline as KEY-data or in the file that KEY names, which may be relative to dir.
func Content(dir string, fields map[string]any, key string) ([]byte, error) {
	if inline, _ := fields[key+"-data"].(string); inline != "" {
		return base64.StdEncoding.DecodeString(inline)
	}
	path, _ := fields[key].(string)
	if path == "" {
		return nil, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return os.ReadFile(path)
}
