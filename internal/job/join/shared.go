package join

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/base/safefile"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

const uploadAgain = "run `kubeadm init phase upload-certs --upload-certs` on a control-plane host, " +
	"and use the key of that upload"

// sharedFiles are the certificates and keys that every control plane needs and this host lacks, by path.
type sharedFiles struct {
	downloaded map[string][]byte
	links      map[string]string // to a file in the same folder
}

// read returns what a file will hold, or nothing when it is neither there nor downloaded.
func (s sharedFiles) read(path string) []byte {
	if content, ok := s.downloaded[path]; ok {
		return content
	}
	content, _ := os.ReadFile(path)
	return content
}

// sharedEntry is an entry of the Secret kubeadm-certs.
type sharedEntry struct {
	name, path string
	mayDiffer  bool // each host may have its own
}

func sharedEntries(config *kubeadm.ClusterConfiguration) []sharedEntry {
	var entries []sharedEntry
	names := []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"}
	if external := config.Etcd.External; external != nil {
		entries = []sharedEntry{
			{name: "external-etcd-ca.crt", path: external.CAFile, mayDiffer: true},
			{name: "external-etcd.crt", path: external.CertFile, mayDiffer: true},
			{name: "external-etcd.key", path: external.KeyFile, mayDiffer: true},
		}
	} else {
		names = append(names, "etcd/ca.crt", "etcd/ca.key")
	}
	for _, name := range names {
		path := filepath.Join(config.CertificatesDir, name)
		entries = append(entries, sharedEntry{name: strings.ReplaceAll(name, "/", "-"), path: path})
	}
	return entries
}

// findSharedFiles stands in for kubeadm's download-certs phase, which overwrites what is there. With an
// external etcd, that would put another host's client certificate in place of this host's own.
func (a *attempt) findSharedFiles(ctx context.Context) (err error) {
	a.shared = sharedFiles{}
	skipped := a.skips(kubeadm.PhaseControlPlanePrepare, kubeadm.PhaseDownloadCerts)
	if a.CertificateKey != "" && !a.ExternalCA && !skipped {
		if a.shared.downloaded, err = a.download(ctx); err != nil {
			return err
		}
	}
	if external := a.cluster.config.Etcd.External; external != nil {
		a.preferOwnEtcdPair(external)
	}
	return nil
}

func (a *attempt) download(ctx context.Context) (map[string][]byte, error) {
	secret, err := a.cluster.api.Secret(ctx, kubeadm.CertsSecret)
	if errors.Is(err, kube.ErrNotFound) || errors.Is(err, kube.ErrForbidden) {
		return nil, errors.New("the Secret kubeadm-certs is missing, or has expired after its two hours: " + uploadAgain)
	} else if err != nil {
		return nil, err
	}
	missing := map[string][]byte{}
	for _, entry := range sharedEntries(a.cluster.config) {
		if len(secret.Data[entry.name]) == 0 {
			continue // the uploading host had no such file
		}
		content, err := decrypt(secret.Data[entry.name], a.CertificateKey)
		if err != nil {
			return nil, errors.New("the certificate key does not open the Secret kubeadm-certs, " +
				"and each upload voids the key before it: " + uploadAgain)
		}
		switch present, err := os.ReadFile(entry.path); {
		case errors.Is(err, fs.ErrNotExist):
			missing[entry.path] = content
		case err != nil:
			return nil, err
		case !entry.mayDiffer && !bytes.Equal(withoutSpace(present), withoutSpace(content)):
			return nil, fmt.Errorf("%s differs from the cluster's, and was left alone: move it away, and run again",
				entry.path)
		}
	}
	return missing, nil
}

func withoutSpace(text []byte) []byte { return bytes.Join(bytes.Fields(text), nil) }

// decrypt opens an entry: a nonce, then AES-GCM.
func decrypt(entry []byte, certificateKey string) ([]byte, error) {
	key, err := hex.DecodeString(certificateKey)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		return nil, err
	}
	return gcm.Open(nil, nil, entry, nil)
}

// preferOwnEtcdPair links the pair that the cluster names to this host's own, where the host lacks the first.
//
// kubeadm gives every API server the same paths, and in kubespray's layout those name one host, which may have
// retired. Nothing would ever renew a copy under that name.
func (a *attempt) preferOwnEtcdPair(external *kubeadm.ExternalEtcd) {
	if !strings.HasPrefix(filepath.Base(external.CertFile), "node-") {
		return
	}
	stem := "node-" + cmp.Or(a.InventoryName, a.Name)
	own := map[string]string{external.CertFile: stem + ".pem", external.KeyFile: stem + "-key.pem"}
	ownPath := func(path string) string { return filepath.Join(filepath.Dir(path), own[path]) }
	if !a.isWorkingPair(ownPath(external.CertFile), ownPath(external.KeyFile), external.CAFile) {
		if a.shared.downloaded[external.KeyFile] != nil {
			a.warnf("This host has no working etcd client pair of its own at %s, so %s is a copy of another "+
				"host's, which nothing renews. Run etcd_certs before a join.", ownPath(external.CertFile), external.KeyFile)
		}
		return
	}
	links := map[string]string{}
	for path, target := range own {
		if isEmpty(path) {
			links[path] = target
		} else if !bytes.Equal(a.shared.read(path), a.shared.read(ownPath(path))) {
			return // it is half of another pair, and a link would not match it
		}
	}
	a.shared.links = links
	maps.DeleteFunc(a.shared.downloaded, func(path string, _ []byte) bool { return links[path] != "" })
}

func (a *attempt) isWorkingPair(certPath, keyPath, caPath string) bool {
	pair, err := tls.LoadX509KeyPair(certPath, keyPath)
	if err != nil {
		return false
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(a.shared.read(caPath))
	usages := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: a.Clock.Now(), KeyUsages: usages})
	return err == nil
}

func (a *attempt) placeSharedFiles(context.Context) error {
	for _, path := range slices.Sorted(maps.Keys(a.shared.links)) {
		target := a.shared.links[path]
		if err := a.change("link "+path+" to "+target, func() error { return safefile.Symlink(path, target) }); err != nil {
			return err
		}
	}
	if len(a.shared.downloaded) == 0 {
		return nil
	}
	description := fmt.Sprintf("write the %d shared certificates and keys that this host lacks", len(a.shared.downloaded))
	return a.change(description, func() error {
		for path, content := range a.shared.downloaded {
			mode := fs.FileMode(0o644)
			if bytes.Contains(content, []byte("PRIVATE KEY")) {
				mode = 0o600
			}
			if err := safefile.WriteWithDir(path, content, 0o755, safefile.Options{NewMode: mode}); err != nil {
				return err
			}
		}
		return nil
	})
}
