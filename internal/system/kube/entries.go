package kube

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gopkg.in/yaml.v3"

	"keelson/internal/system/kubeconfig"
)

// ReadEntries reads a kubeconfig that may be for several clusters, as an administrator's often is. It returns each
// context, current or not, whose cluster has a CA with one of some hashes, and each such cluster that no context names.
func ReadEntries(path string, pins []string) (entries []*Kubeconfig, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct{ Clusters, Contexts, Users []kubeconfig.Entry }
	if yaml.Unmarshal(text, &file) != nil {
		return nil, fmt.Errorf("cannot use %s: it is not a kubeconfig in valid YAML", path)
	}
	for _, cluster := range file.Clusters {
		users := []kubeconfig.Entry{}
		for _, context := range file.Contexts {
			i := slices.IndexFunc(file.Users, func(u kubeconfig.Entry) bool { return u.Name == context.Context["user"] })
			if context.Context["cluster"] == cluster.Name && i >= 0 {
				users = append(users, file.Users[i])
			}
		}
		if len(file.Clusters) == 1 && len(users) == 0 {
			users = file.Users
		}
		if len(users) == 0 {
			users = []kubeconfig.Entry{{}}
		}
		for _, user := range users {
			entry := &Kubeconfig{Text: text, dir: filepath.Dir(path), user: user.User}
			entry.Server, _ = cluster.Cluster["server"].(string)
			bundle, _ := entry.content(cluster.Cluster, "certificate-authority") // without one, it is not known to be ours
			if entry.CAs = ParseCertificates(bundle); len(Pinned(entry.CAs, pins)) > 0 {
				entries = append(entries, entry)
			}
		}
	}
	return entries, nil
}
