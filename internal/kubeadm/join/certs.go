package join

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson/internal/kubeadm/api"
	"keelson/internal/safefile"
)

const uploadAgain = "run `kubeadm init phase upload-certs --upload-certs` on a control-plane host, and use the key of that upload"

// download returns the shared certificates and keys that this host lacks, by path.
//
// It stands in for kubeadm's download-certs phase, which overwrites what is there. With an external
// etcd, that would put another host's client certificate in place of this host's own.
func (c *cluster) download(certificateKey string) (map[string][]byte, error) {
	var secret api.Secret
	if err := c.client.Get(context.Background(), api.CertsSecretPath, &secret); api.HasStatus(err, http.StatusNotFound) || api.HasStatus(err, http.StatusForbidden) {
		return nil, errors.New("the Secret kubeadm-certs is missing, or has expired after its two hours: " + uploadAgain)
	} else if err != nil {
		return nil, err
	}
	missing, paths := map[string][]byte{}, c.sharedFiles()
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if len(secret.Data[name]) == 0 {
			continue // the uploading host had no such file
		}
		content, err := decrypt(secret.Data[name], certificateKey)
		if err != nil {
			return nil, errors.New("the certificate key does not open the Secret kubeadm-certs, and each upload voids the key before it: " + uploadAgain)
		}
		switch present, err := os.ReadFile(paths[name]); {
		case errors.Is(err, fs.ErrNotExist):
			missing[paths[name]] = content
		case err != nil:
			return nil, err
		case !strings.HasPrefix(name, "external-etcd") && !bytes.Equal(bytes.Join(bytes.Fields(present), nil), bytes.Join(bytes.Fields(content), nil)):
			return nil, fmt.Errorf("%s differs from the cluster's, and was left alone: move it away, and run again", paths[name])
		}
	}
	return missing, nil
}

// sharedFiles maps the entries of the Secret kubeadm-certs to their paths.
func (c *cluster) sharedFiles() map[string]string {
	files := map[string]string{}
	names := []string{"ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"}
	if external := c.config.Etcd.External; external != nil {
		files["external-etcd-ca.crt"], files["external-etcd.crt"], files["external-etcd.key"] = external.CAFile, external.CertFile, external.KeyFile
	} else {
		names = append(names, "etcd/ca.crt", "etcd/ca.key")
	}
	for _, name := range names {
		files[strings.ReplaceAll(name, "/", "-")] = filepath.Join(c.config.CertificatesDir, name)
	}
	return files
}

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

func writeShared(files map[string][]byte) error {
	for path, content := range files {
		mode := fs.FileMode(0o644)
		if bytes.Contains(content, []byte("PRIVATE KEY")) {
			mode = 0o600
		}
		if err := write(path, content, safefile.Options{NewMode: mode}); err != nil {
			return err
		}
	}
	return nil
}

func write(path string, content []byte, options safefile.Options) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return safefile.Write(path, content, options)
}
