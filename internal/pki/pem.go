package pki

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
)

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

// Parse parses certificates. If any is damaged it returns none.
func Parse(certificates [][]byte) []*x509.Certificate {
	var parsed []*x509.Certificate
	for _, der := range certificates {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return nil
		}
		parsed = append(parsed, certificate)
	}
	return parsed
}
