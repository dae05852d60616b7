// Package seal carries secrets between hosts through a controller whose logs must not hold them.
//
// A host keeps one private key and hands out the public half. What is sealed to it,
// with HPKE (RFC 9180), only that host can open, and only for the same purpose and
// under the same name. Sealing does not prove who sent a message: the controller is trusted.
package seal

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"keelson/internal/base/safefile"
)

// FileName is the name of a host's key within the directory that holds it.
const FileName = ".keelson-seal"

// header begins the key file, and names its format.
const header = "keelson-seal-v1 "

// Key is a host's private sealing key.
type Key struct{ private hpke.PrivateKey }

func kem() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

// Load reads the key in dir. The error is [fs.ErrNotExist] when there is none, or only a damaged one.
func Load(dir string) (*Key, error) {
	path := filepath.Join(dir, FileName)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	encoded, ok := strings.CutPrefix(strings.TrimSpace(string(text)), header)
	raw, _ := base64.StdEncoding.DecodeString(encoded)
	private, err := kem().NewPrivateKey(raw)
	if !ok || err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, fs.ErrNotExist)
	}
	return &Key{private}, nil
}

// LoadOrCreate reads the key in dir, which must exist, or makes one. Replacing a damaged key
// loses nothing, since nothing sealed is ever stored. It takes dir's lock, so do not hold that.
func LoadOrCreate(dir string) (*Key, error) {
	unlock, err := safefile.LockDir(dir)
	if err != nil {
		return nil, err
	}
	defer unlock()
	path, private := filepath.Join(dir, FileName), safefile.Attributes{Mode: "0600"}
	if key, err := Load(dir); err == nil {
		_, err = private.Enforce(path, false) // a recursive chmod of dir may have opened it
		return key, err
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	generated, err := kem().GenerateKey()
	if err != nil {
		return nil, err
	}
	raw, err := generated.Bytes()
	if err != nil {
		return nil, err
	}
	text := header + base64.StdEncoding.EncodeToString(raw) + "\n"
	return &Key{generated}, safefile.Write(path, []byte(text), safefile.Options{Attributes: private, NewMode: 0o600})
}

// Public returns the text that others seal to.
func (k *Key) Public() string {
	return base64.StdEncoding.EncodeToString(k.private.PublicKey().Bytes())
}

// To seals secret for the host that has the inventory name recipient and gave out public.
func To(public, purpose, recipient string, secret []byte) (string, error) {
	raw, _ := base64.StdEncoding.DecodeString(public)
	key, err := kem().NewPublicKey(raw)
	if err != nil {
		return "", fmt.Errorf("%s gave no valid sealing key: run again, so that it is inspected anew", recipient)
	}
	sealed, err := hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), binding(purpose, recipient), secret)
	return base64.StdEncoding.EncodeToString(sealed), err
}

// Open returns the secret that [To] sealed with the same purpose and recipient.
func (k *Key) Open(purpose, recipient, sealed string) ([]byte, error) {
	raw, err := base64.StdEncoding.DecodeString(sealed)
	if err == nil {
		raw, err = hpke.Open(k.private, hpke.HKDFSHA256(), hpke.AES256GCM(), binding(purpose, recipient), raw)
	}
	if err != nil {
		return nil, fmt.Errorf("the sealed bundle was altered, or is not meant for %s, and was refused: run again",
			recipient)
	}
	return raw, nil
}

func binding(purpose, recipient string) []byte {
	return fmt.Appendf(nil, "keelson.kube v1 %q %q", purpose, recipient)
}
