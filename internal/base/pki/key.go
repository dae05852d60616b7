// Package pki makes and reads the keys and certificates of a small private CA.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
)

// KeySpec is a kind of key. A zero field means that any will do.
type KeySpec struct {
	Type string `json:"type,omitempty"` // "rsa" or "ecdsa"
	Bits int    `json:"bits,omitempty"`
}

func (s KeySpec) String() string { return fmt.Sprintf("%s %d", s.Type, s.Bits) }

// SpecOf returns the kind of a public key.
func SpecOf(public crypto.PublicKey) KeySpec {
	switch key := public.(type) {
	case *rsa.PublicKey:
		return KeySpec{"rsa", key.N.BitLen()}
	case *ecdsa.PublicKey:
		return KeySpec{"ecdsa", key.Params().BitSize}
	}
	return KeySpec{Type: "other"}
}

// Accepts reports whether an existing key is what was asked for. A size alone asks
// only that RSA keys be no smaller, since kubespray's inventories always give one.
func (s KeySpec) Accepts(have KeySpec) bool {
	if s.Type == "" {
		return have.Type != "rsa" || have.Bits >= s.Bits
	}
	return have.Type == s.Type && (s.Bits == 0 || have.Bits == s.Bits)
}

// Replacing returns the kind to make in place of old: the same where that is acceptable, and else what was asked for.
func (s KeySpec) Replacing(old KeySpec) KeySpec {
	switch {
	case old.Bits != 0 && old.Validate() == nil && s.Accepts(old):
		return old
	case s.Type == "ecdsa":
		return KeySpec{"ecdsa", max(s.Bits, 256)}
	}
	return KeySpec{"rsa", max(s.Bits, 2048)}
}

// Validate refuses a kind of key that is too weak, or that Go's TLS, and so etcd, refuses.
func (s KeySpec) Validate() error {
	switch {
	case s.Bits == 0:
	case s.Type == "ecdsa" && curve(s.Bits) == nil:
		return fmt.Errorf("an ECDSA key of %d bits does not exist: choose 256, 384 or 521", s.Bits)
	case s.Type != "ecdsa" && (s.Bits < 2048 || s.Bits > 8192):
		return fmt.Errorf("an RSA key of %d bits is not allowed: choose from 2048 to 8192", s.Bits)
	}
	return nil
}

func curve(bits int) elliptic.Curve {
	return map[int]elliptic.Curve{256: elliptic.P256(), 384: elliptic.P384(), 521: elliptic.P521()}[bits]
}

// Generate makes a key, and returns it with its PKCS #8 PEM.
func (s KeySpec) Generate() (key crypto.Signer, text []byte, err error) {
	if s.Type == "ecdsa" {
		key, err = ecdsa.GenerateKey(curve(s.Bits), rand.Reader)
	} else {
		key, err = rsa.GenerateKey(rand.Reader, s.Bits)
	}
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// KeyID names a key pair, without revealing anything of its private half.
func KeyID(public crypto.PublicKey) string {
	if key, ok := public.(*rsa.PublicKey); ok { // far quicker than encoding it
		return Digest(key.N.Bytes())
	}
	der, _ := x509.MarshalPKIXPublicKey(public)
	return Digest(der)
}

// KeyIDOf is [KeyID] for a certificate's key, which is encoded already.
func KeyIDOf(certificate *x509.Certificate) string {
	if key, ok := certificate.PublicKey.(*rsa.PublicKey); ok {
		return KeyID(key)
	}
	return Digest(certificate.RawSubjectPublicKeyInfo)
}

// Digest returns the SHA-256 of data in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
