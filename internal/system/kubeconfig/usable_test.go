package kubeconfig

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"keelson/internal/base/pki"
)

func TestAClientNeedsItsOwnKeyAndAValidCertificate(t *testing.T) {
	key, keyText, _ := pki.KeySpec{Type: "ecdsa", Bits: 256}.Generate()
	_, otherText, _ := pki.KeySpec{Type: "ecdsa", Bits: 256}.Generate()
	for _, c := range []struct {
		key   []byte
		left  time.Duration
		words string
	}{
		{keyText, time.Hour, "<nil>"},
		{keyText, -time.Hour, "ended on"},
		{otherText, time.Hour, "another certificate's"},
		{[]byte("none"), time.Hour, "cannot be read"},
	} {
		template := &x509.Certificate{NotAfter: time.Now().Add(c.left)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		if err != nil {
			t.Fatal(err)
		}
		encode := base64.StdEncoding.EncodeToString
		text := fmt.Appendf(nil, `{current-context: x, contexts: [{name: x, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: s}}],
  users: [{name: u, user: {client-certificate-data: %s, client-key-data: %s}}]}`,
			encode(pki.Encode(der)), encode(c.key))
		if _, err := CheckUsable(text, ""); !strings.Contains(fmt.Sprint(err), c.words) {
			t.Errorf("got %v, want %q", err, c.words)
		}
	}
}
