package grant

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/base/retry"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

func connect(t *testing.T, host *kubeadmtest.Host, servers ...string) *Admin {
	t.Helper()
	admin, err := Connect(t.Context(), host.Machine, append(servers, "https://live.test:6443"), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return admin
}

func grant(t *testing.T, admin *Admin, token string) (receipt Receipt) {
	t.Helper()
	var tokenErr, uploadErr error
	receipt.Token, tokenErr = admin.CreateToken(t.Context(), token, time.Hour)
	receipt.Upload, uploadErr = admin.UploadCerts(t.Context(), NewCertificateKey())
	if err := errors.Join(tokenErr, uploadErr); err != nil {
		t.Fatal(err)
	}
	return receipt
}

func TestATokenWorksUntilItIsRevokedWithTheUpload(t *testing.T) {
	c := kubeadmtest.NewCluster(t)
	before := slices.Sorted(maps.Keys(c.Secrets))
	admin, token := connect(t, c.NewAdminHost()), NewToken()
	receipt := grant(t, admin, token)

	cas := kube.ParseCertificates([]byte(c.CA.CertPEM))
	joiner := c.Dial(kubeadmtest.Server, kube.Credentials{CAs: cas, Token: token})
	if _, err := joiner.Secret(t.Context(), kubeadm.CertsSecret); err != nil {
		t.Error(err)
	}
	expires := c.Clock.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	if got := string(c.Secrets[receipt.Token].Data["expiration"]); got != expires {
		t.Errorf("it expires at %s, not at %s", got, expires)
	}
	err := errors.Join(admin.Revoke(t.Context(), receipt), admin.Revoke(t.Context(), receipt))
	if diff := cmp.Diff(before, slices.Sorted(maps.Keys(c.Secrets))); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

// stumbling fails the first request of each kind, though it has made the Secret.
type stumbling struct {
	kube.API
	hasCreated, hasDeleted bool
}

func (s *stumbling) CreateSecret(ctx context.Context, secret kube.Secret) error {
	if s.hasCreated {
		return kube.ErrConflict
	}
	s.hasCreated = true
	return errors.Join(s.API.CreateSecret(ctx, secret), retry.Transientf("connection reset by peer"))
}

func (s *stumbling) DeleteSecret(ctx context.Context, name string) error {
	if s.hasDeleted {
		return s.API.DeleteSecret(ctx, name)
	}
	s.hasDeleted = true
	return retry.Transientf("connection reset by peer")
}

func TestATokenOutlastsAServerThatHasJustLostAMember(t *testing.T) {
	c := kubeadmtest.NewCluster(t)
	admin := connect(t, c.NewAdminHost())
	admin.api = &stumbling{API: admin.api}
	receipt := grant(t, admin, NewToken())
	if err := admin.Revoke(t.Context(), receipt); err != nil || c.Secrets[receipt.Token].Data != nil {
		t.Errorf("the token is left: %v", err)
	}
}

func TestALaterUploadOfSomeoneElsesIsNotRevoked(t *testing.T) {
	c := kubeadmtest.NewCluster(t)
	admin := connect(t, c.NewAdminHost())
	ours := grant(t, admin, NewToken())
	grant(t, admin, NewToken())
	if err := admin.Revoke(t.Context(), ours); err != nil || c.Secrets[kubeadm.CertsSecret].Data == nil {
		t.Errorf("the upload is gone: %v", err)
	}
}

func TestTheUploadGoesByTheClustersConfigurationAndTheServerThatAnswers(t *testing.T) {
	c := kubeadmtest.NewCluster(t)
	host := c.NewAdminHost()
	host.Write(host.Layout.KubernetesDir+"/kubeadm-config.yaml", c.Configuration)
	c.SetEtcd("{external: {caFile: /ca.pem}}")
	c.Intercept = func(server string) error {
		if server == kubeadmtest.Server {
			return kubetest.Status(server, http.StatusServiceUnavailable)
		}
		return nil
	}
	admin := connect(t, host, kubeadmtest.Server)
	grant(t, admin, NewToken())
	if c.Secrets[kubeadm.CertsSecret].Data["external-etcd.key"] == nil {
		t.Error("the host's older file was used")
	}
	if !strings.Contains(string(admin.kubeconfig), "server: https://live.test:6443") {
		t.Error("kubeadm is pointed at the dead server")
	}
}

func TestAHostThatHasNotJoinedGrantsNothing(t *testing.T) {
	host := kubeadmtest.NewCluster(t).NewHost()
	if _, err := Connect(t.Context(), host.Machine, nil, 0); err == nil || err.Error() != "it has no admin.conf" {
		t.Errorf("got %v", err)
	}
}

func TestMarkKeepsATaintThatArrivesMeanwhile(t *testing.T) {
	c := kubeadmtest.NewCluster(t)
	admin, node := connect(t, c.NewAdminHost()), c.Register("n")
	theirs, ours := kube.Taint{Key: "theirs", Effect: "NoExecute"}, kube.Taint{Key: "ours", Effect: "NoSchedule"}
	calls := 0
	c.Intercept = func(string) error {
		if calls++; calls == 2 { // between our read and our patch
			node.Spec.Taints, node.Metadata.ResourceVersion = []kube.Taint{theirs}, "2"
		}
		return nil
	}
	wanted := kube.Marks{Labels: map[string]string{"a": "b"}, Taints: []kube.Taint{ours}}

	added, err := admin.Mark(t.Context(), "n", wanted)

	diff := cmp.Diff([]kube.Taint{theirs, ours}, node.Spec.Taints) + cmp.Diff(wanted, added)
	if diff != "" || err != nil {
		t.Error(diff, err)
	}
	if added, err := admin.Mark(t.Context(), "n", wanted); !added.IsEmpty() || err != nil {
		t.Errorf("the second time: %v, %v", added, err)
	}
	if _, err := admin.Mark(t.Context(), "gone", wanted); err == nil {
		t.Error("a Node that does not exist was marked")
	}
}
