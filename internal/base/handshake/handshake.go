// Package handshake is the TLS that goes with package pki. It stands apart so that the small binary has none.
package handshake

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"time"

	"keelson/internal/base/pki"
)

const timeout = 3 * time.Second

// Served returns the certificate that the server at HOST:PORT presents, whatever its dates and its signer.
func Served(ctx context.Context, address string) (*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A server that wants a client's certificate ends the handshake, but only after it has shown its own.
	var shown *x509.Certificate
	note := func(state tls.ConnectionState) error {
		shown = state.PeerCertificates[0]
		return nil
	}
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true, VerifyConnection: note}}
	connection, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		connection.Close()
	}
	if shown != nil {
		return shown, nil
	}
	return nil, err
}

// Config returns a client's TLS settings. It takes, and passes on, the error of the call that read the client.
func Config(client pki.Client, err error) (*tls.Config, error) {
	if err != nil {
		return nil, err
	}
	certificate := &tls.Certificate{Certificate: client.Chain, PrivateKey: client.Key}
	offer := func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate, nil }
	return &tls.Config{RootCAs: client.Roots, GetClientCertificate: offer, MinVersion: tls.VersionTLS12}, nil
}
