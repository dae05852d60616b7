package kube

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
)

// ParseCertificates returns the certificates of a PEM bundle that can be read.
func ParseCertificates(bundle []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}

// Pins returns kubeadm's hash of each CA. It covers the whole public key structure, so it fits any key type.
func Pins(cas []*x509.Certificate) []string {
	pins := make([]string, len(cas))
	for i, ca := range cas {
		pins[i] = fmt.Sprintf("sha256:%x", sha256.Sum256(ca.RawSubjectPublicKeyInfo))
	}
	return pins
}

// ParsePins puts hashes, as users give them, in the form that [Pins] has.
func ParsePins(given []string) ([]string, error) {
	var pins []string
	for _, pin := range given {
		if pin = strings.ToLower(pin); !pinFormat().MatchString(pin) {
			return nil, errors.New("a hash is malformed: each must be sha256: and 64 hexadecimal digits")
		}
		pins = append(pins, pin)
	}
	return pins, nil
}

var pinFormat = lazy.Regexp(`^sha256:[0-9a-f]{64}$`)

// Pinned returns those of the CAs that have one of the pins.
func Pinned(cas []*x509.Certificate, pins []string) []*x509.Certificate {
	var pinned []*x509.Certificate
	for i, pin := range Pins(cas) {
		if slices.Contains(pins, pin) {
			pinned = append(pinned, cas[i])
		}
	}
	return pinned
}
