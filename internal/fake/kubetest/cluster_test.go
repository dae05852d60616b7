package kubetest

import (
	"errors"
	"testing"
	"time"

	"keelson/internal/fake/clocktest"
	"keelson/internal/system/kube"
)

const server = "https://api.test:6443"

func signIn(t *testing.T, c *Cluster, kubeconfig string) kube.API {
	t.Helper()
	config := must(kube.ParseKubeconfig([]byte(kubeconfig), ""))
	return c.Dial(server, kube.Credentials{CAs: config.CAs, Certificate: must(config.Certificate())})
}

// The tests that use the fake prove nothing if it lets everyone in.
func TestTheFakeRefusesWhomARealServerWould(t *testing.T) {
	now := time.Now()
	c := New(clocktest.New(now), server)
	c.AddToken("abcdef.ok")
	info := must(c.Dial(server, kube.Credentials{Anonymous: true}).ClusterInfo(t.Context()))
	cas := must(kube.ParseKubeconfig([]byte(info.Data["kubeconfig"]), "")).CAs
	if _, err := c.Dial(server, kube.Credentials{CAs: cas, Token: "abcdef.ok"}).KubeadmConfig(t.Context()); err != nil {
		t.Errorf("the right token: %v", err)
	}
	for name, api := range map[string]kube.API{
		"a wrong token":          c.Dial(server, kube.Credentials{CAs: cas, Token: "abcdef.wrong"}),
		"an expired certificate": signIn(t, c, c.CA.Kubeconfig(server, "u", now.Add(-time.Hour))),
	} {
		if _, err := api.Node(t.Context(), "n"); !errors.Is(err, kube.ErrUnauthorized) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := signIn(t, c, NewCA().Kubeconfig(server, "u", Never())).Node(t.Context(), "n"); !kube.IsUnknownCA(err) {
		t.Errorf("another CA: %v", err)
	}
}

func TestTheFakeRefusesAStalePatchAndAMissingSecret(t *testing.T) {
	c := New(clocktest.New(time.Now()), server)
	api := signIn(t, c, c.CA.Kubeconfig(server, "admin", Never()))
	c.Register("n")
	patch := kube.Marks{Taints: []kube.Taint{{Key: "a"}}}.PatchFor(must(api.Node(t.Context(), "n")))
	first, second := api.PatchNode(t.Context(), "n", patch), api.PatchNode(t.Context(), "n", patch)
	if first != nil || !errors.Is(second, kube.ErrConflict) {
		t.Errorf("the patches gave %v and %v", first, second)
	}
	created := api.CreateSecret(t.Context(), kube.Secret{Metadata: kube.Metadata{Name: "s"}})
	deleted := api.DeleteSecret(t.Context(), "s")
	if _, err := api.Secret(t.Context(), "s"); created != nil || deleted != nil || !errors.Is(err, kube.ErrNotFound) {
		t.Errorf("got %v, %v and %v", created, deleted, err)
	}
}
