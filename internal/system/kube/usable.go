package kube

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"gopkg.in/yaml.v3"
)

// CheckUsable returns nil when a client could sign in with a kubeconfig's current context, as far as the files show.
// Relative paths start from dir. Even with an error it returns the files that the context names, as they are spelled.
func CheckUsable(text []byte, dir string) (files []string, err error) {
	var file kubeconfigFile
	if yaml.Unmarshal(text, &file) != nil {
		return nil, errNotKubeconfig
	}
	current := entryNamed(file.Contexts, file.Current).Context
	cluster := entryNamed(file.Clusters, current["cluster"]).Cluster
	config := &Kubeconfig{dir: dir, user: entryNamed(file.Users, current["user"]).User}
	for _, field := range []any{
		cluster["certificate-authority"], config.user["client-certificate"], config.user["client-key"],
		config.user["tokenFile"],
	} {
		if path, _ := field.(string); path != "" {
			files = append(files, path)
		}
	}
	if server, _ := cluster["server"].(string); server == "" {
		return files, errors.New("it has no current context with a server")
	}
	if bundle, err := config.content(cluster, "certificate-authority"); err != nil {
		return files, fmt.Errorf("its CA cannot be read: %w", err)
	} else if bundle != nil && len(ParseCertificates(bundle)) == 0 {
		return files, ErrNoCA
	}
	return files, config.checkUser()
}

func (k *Kubeconfig) checkUser() error {
	has := func(field string) bool { return k.user[field] != nil && k.user[field] != "" }
	switch {
	case has("client-certificate") || has("client-certificate-data"):
		pair, err := k.Certificate()
		if err != nil {
			return fmt.Errorf("its client certificate cannot be used: %w", err)
		} else if time.Now().After(pair.Leaf.NotAfter) {
			return fmt.Errorf("its client certificate ended on %s", pair.Leaf.NotAfter.Format(time.DateOnly))
		}
	case has("tokenFile"):
		_, err := k.content(k.user, "tokenFile")
		return err
	case !slices.ContainsFunc([]string{"token", "password", "exec", "auth-provider"}, has):
		return errors.New("its current user has no credentials")
	}
	return nil
}

func entryNamed(entries []named, name any) named {
	if entry := pick(entries, name); entry.Name == name {
		return entry
	}
	return named{}
}
