package kubeconfig

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"keelson/internal/base/pki"
)

// CheckUsable returns nil when a client could sign in with a kubeconfig's current context, as far as the files show.
// Relative paths start from dir. Even with an error it returns the files that the context names, as they are spelled.
func CheckUsable(text []byte, dir string) (files []string, err error) {
	file, err := Parse(text)
	if err != nil {
		return nil, err
	}
	current := entryNamed(file.Contexts, file.Current).Context
	cluster := entryNamed(file.Clusters, current["cluster"]).Cluster
	user := entryNamed(file.Users, current["user"]).User
	for _, field := range []any{
		cluster["certificate-authority"], user["client-certificate"], user["client-key"],
		user["tokenFile"],
	} {
		if path, _ := field.(string); path != "" {
			files = append(files, path)
		}
	}
	if server, _ := cluster["server"].(string); server == "" {
		return files, errors.New("it has no current context with a server")
	}
	if bundle, err := Content(dir, cluster, "certificate-authority"); err != nil {
		return files, fmt.Errorf("its CA cannot be read: %w", err)
	} else if certificates, _ := pki.Decode(bundle); bundle != nil && !slices.ContainsFunc(certificates, isReadable) {
		return files, ErrNoCA
	}
	return files, checkUser(dir, user)
}

func checkUser(dir string, user map[string]any) error {
	has := func(field string) bool { return user[field] != nil && user[field] != "" }
	switch {
	case has("client-certificate") || has("client-certificate-data"):
		certificate, err := clientCertificate(dir, user)
		if err != nil {
			return fmt.Errorf("its client certificate cannot be used: %w", err)
		} else if time.Now().After(certificate.NotAfter) {
			return fmt.Errorf("its client certificate ended on %s", certificate.NotAfter.Format(time.DateOnly))
		}
	case has("tokenFile"):
		_, err := Content(dir, user, "tokenFile")
		return err
	case !slices.ContainsFunc([]string{"token", "password", "exec", "auth-provider"}, has):
		return errors.New("its current user has no credentials")
	}
	return nil
}

func isReadable(der []byte) bool { return pki.Parse([][]byte{der}) != nil }

func clientCertificate(dir string, user map[string]any) (*x509.Certificate, error) {
	certificateText, certificateErr := Content(dir, user, "client-certificate")
	keyText, keyErr := Content(dir, user, "client-key")
	chain, _ := pki.Decode(certificateText)
	_, key := pki.Decode(keyText)
	switch parsed := pki.Parse(chain); {
	case certificateErr != nil || keyErr != nil:
		return nil, errors.Join(certificateErr, keyErr)
	case parsed == nil || key == nil:
		return nil, errors.New("it or its key cannot be read")
	case pki.KeyID(key.Public()) != pki.KeyIDOf(parsed[0]):
		return nil, errors.New("its key is another certificate's")
	default:
		return parsed[0], nil
	}
}

func entryNamed(entries []Entry, name any) Entry {
	if entry := Pick(entries, name); entry.Name == name {
		return entry
	}
	return Entry{}
}
