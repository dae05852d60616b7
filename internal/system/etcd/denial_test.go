package etcd_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"keelson/internal/fake/etcdtest"
	"keelson/internal/system/etcd"
)

func expectDenial(t *testing.T, err error, words string) {
	t.Helper()
	expectRefusal(t, "a denial", err, words)
	if !etcd.Refused(err) || etcd.NothingListens(err) {
		t.Errorf("not taken for a denial: %v", err)
	}
}

func TestAMemberThatDeniesOurUserIsHealthyAndNamesTheCause(t *testing.T) {
	fake := etcdtest.New(t, nil)
	member := fake.Add(etcd.Member{})
	client := fake.Access().At(member.ClientURLs[0])
	fake.Deny("Maintenance/Status", "Maintenance/Snapshot", "KV/Range")
	expectDenial(t, client.Snapshot(t.Context(), io.Discard), "own authentication denies us")
	expectRefusal(t, "a ping", client.Ping(t.Context()), "")
	expectRefusal(t, "health", client.Health(t.Context()), "")
	fake.Raise(member, "NOSPACE")
	expectRefusal(t, "health", client.Health(t.Context()), "ALARM NOSPACE")
}

func TestARefusedCertificateIsNeverTakenForAMemberThatIsDown(t *testing.T) {
	fake := etcdtest.New(t, &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()})
	link := fake.Add(etcd.Member{}).ClientURLs[0]
	for range 200 { // the alert races with our first write
		expectDenial(t, fake.Access().At(link).Health(t.Context()), "We have no client certificate")
	}
	expectDenial(t, etcd.Access{}.At(link).Health(t.Context()), "we do not trust its certificate")
}

func TestAClosedPortIsToldFromAnotherProgram(t *testing.T) {
	other := httptest.NewUnstartedServer(http.NotFoundHandler())
	other.Config.Protocols = new(http.Protocols)
	other.Config.Protocols.SetUnencryptedHTTP2(true)
	other.Config.Protocols.SetHTTP1(true)
	other.Start()
	expectDenial(t, etcd.Access{}.At(other.URL).Ping(t.Context()), "404 Not Found, and not in gRPC")
	expectDenial(t, etcd.Access{}.At(strings.Replace(other.URL, "http", "https", 1)).Ping(t.Context()), "speak TLS")
	other.Close()
	if err := (etcd.Access{}).At(other.URL).Ping(t.Context()); !etcd.NothingListens(err) || etcd.Refused(err) {
		t.Errorf("got %v", err)
	}
}
