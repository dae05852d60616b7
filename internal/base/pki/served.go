package pki

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"time"
)

const handshakeTimeout = 3 * time.Second

// Served returns the certificate that the server at HOST:PORT presents, whatever its dates and its signer.
func Served(ctx context.Context, address string) (*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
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
