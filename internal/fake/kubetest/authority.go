package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"time"
)

// Never is a date that no test reaches.
func Never() time.Time { return time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC) }

// Pair is a certificate and its key.
type Pair struct {
	Certificate     *x509.Certificate
	CertPEM, KeyPEM string
	key             *ecdsa.PrivateKey
}

// NewCA returns a new CA.
func NewCA() Pair {
	template := &x509.Certificate{NotAfter: Never(), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = "kubernetes"
	return sign(template, nil)
}

// Issue returns a pair that this CA has signed.
func (ca Pair) Issue(name string, notAfter time.Time) Pair {
	return sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: notAfter}, &ca)
}

// Kubeconfig returns a kubeconfig for a server of this CA, and for a user that it has signed.
func (ca Pair) Kubeconfig(server, user string, notAfter time.Time) string {
	pair := ca.Issue(user, notAfter)
	return ca.clusterInfo(server) + fmt.Sprintf("users:\n- user: {client-certificate-data: %s, client-key-data: %s}\n",
		inline(pair.CertPEM), inline(pair.KeyPEM))
}

func (ca Pair) clusterInfo(server string) string {
	return fmt.Sprintf("clusters:\n- cluster:\n    server: %s\n    certificate-authority-data: %s\n",
		server, inline(ca.CertPEM))
}

func inline(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func sign(template *x509.Certificate, ca *Pair) Pair {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if ca == nil {
		ca = &Pair{Certificate: template, key: key}
	}
	template.NotBefore = time.Unix(0, 0)
	der := must(x509.CreateCertificate(rand.Reader, template, ca.Certificate, key.Public(), ca.key))
	keyDER := must(x509.MarshalPKCS8PrivateKey(key))
	return Pair{
		Certificate: must(x509.ParseCertificate(der)),
		CertPEM:     string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		KeyPEM:      string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
		key:         key,
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
