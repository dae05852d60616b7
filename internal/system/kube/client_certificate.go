package kube

import (
	"crypto/x509"
	"errors"
)

// ClientCertificate returns the user's certificate without reading its key. [Kubeconfig.Certificate] loads both.
func (k *Kubeconfig) ClientCertificate() (*x509.Certificate, error) {
	text, err := k.content(k.user, "client-certificate")
	if err != nil {
		return nil, err
	}
	if text == nil {
		return nil, ErrNoCertificate
	}
	if certificates := ParseCertificates(text); len(certificates) > 0 {
		return certificates[0], nil
	}
	return nil, errors.New("its client certificate is damaged")
}

// InlineCredentials returns the user's certificate and key as the file spells them, or nothing for one kept elsewhere.
func (k *Kubeconfig) InlineCredentials() (certificate, key string) {
	certificate, _ = k.user["client-certificate-data"].(string)
	key, _ = k.user["client-key-data"].(string)
	return certificate, key
}
