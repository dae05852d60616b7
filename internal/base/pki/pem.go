package pki

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"

	"keelson/internal/base/lazy"
)

// Client is what a program signs in with, and whom it trusts.
type Client struct {
	Chain [][]byte // DER, with its own certificate first
	Key   crypto.Signer
	Roots *x509.CertPool
}

// Decode returns the DER of each certificate in PEM text, and its first private key that can be read.
// The certificates are not yet parsed.
func Decode(text []byte) (certificates [][]byte, key crypto.Signer) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		var parsed any
		var err error
		switch block.Type {
		case "CERTIFICATE":
			certificates = append(certificates, block.Bytes)
		case "PRIVATE KEY":
			parsed, err = x509.ParsePKCS8PrivateKey(block.Bytes)
		case "RSA PRIVATE KEY":
			parsed, err = x509.ParsePKCS1PrivateKey(block.Bytes)
		case "EC PRIVATE KEY":
			parsed, err = x509.ParseECPrivateKey(block.Bytes)
		}
		if signer, ok := parsed.(crypto.Signer); ok && err == nil && key == nil {
			key = signer
		}
	}
	return certificates, key
}

// Encode returns certificates as PEM.
func Encode(certificates ...[]byte) []byte {
	var text []byte
	for _, der := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return text
}

var parsedCertificates memo[string, *x509.Certificate]

// Parse parses certificates, which the caller must not change. If any is damaged it returns none.
func Parse(certificates [][]byte) []*x509.Certificate {
	var parsed []*x509.Certificate
	for _, der := range certificates {
		certificate := parsedCertificates.get(string(der), func() *x509.Certificate {
			certificate, _ := x509.ParseCertificate(der)
			return certificate
		})
		if certificate == nil {
			return nil
		}
		parsed = append(parsed, certificate)
	}
	return parsed
}

// ToPEM returns a DER certificate, chain or private key as PEM text. Anything else comes back as it is.
func ToPEM(content []byte) []byte {
	if certificates, err := x509.ParseCertificates(content); err == nil {
		var text []byte
		for _, certificate := range certificates {
			text = append(text, Encode(certificate.Raw)...)
		}
		return text
	}
	for _, label := range []string{"PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY"} {
		text := pem.EncodeToMemory(&pem.Block{Type: label, Bytes: content})
		if _, key := Decode(text); key != nil {
			return text
		}
	}
	return content
}

var secretOrCertificate = lazy.Regexp(`-----BEGIN [A-Z0-9 ]*(CERTIFICATE|PRIVATE KEY)-----`)

// HoldsCertificateOrKey reports whether content has either, even one that is damaged or encrypted.
func HoldsCertificateOrKey(content []byte) bool { return secretOrCertificate().Match(ToPEM(content)) }
