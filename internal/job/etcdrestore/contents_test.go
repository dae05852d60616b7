package etcdrestore

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/nacl/secretbox"

	"keelson/internal/fake/hosttest"
	"keelson/internal/fake/kubetest"
	"keelson/internal/job/etcdsnapshot"
	"keelson/internal/system/etcd"
	"keelson/internal/system/etcdhost"
)

func snapshotOf(t *testing.T, writes ...etcd.Write) *Snapshot {
	t.Helper()
	path := filepath.Join(t.TempDir(), "snapshot.db")
	write(t, path, hosttest.Database{Writes: writes}.Snapshot(t))
	snapshot, err := ReadSnapshot(path)
	if err != nil {
		t.Fatal(err)
	}
	return snapshot
}

// encrypted returns a Secret as the API server stores it.
func encrypted(provider string, key []byte) string {
	plain, nonce := []byte("k8s\x00"+strings.Repeat("x", 60)), bytes.Repeat([]byte("n:"), 12)
	block, _ := aes.NewCipher(key)
	var sealed []byte
	switch provider {
	case "secretbox":
		sealed = secretbox.Seal(slices.Clone(nonce), plain, (*[24]byte)(nonce), (*[32]byte)(key))
	case "aesgcm":
		mode, _ := cipher.NewGCM(block)
		sealed = mode.Seal(slices.Clone(nonce[:12]), nonce[:12], plain, []byte("its key in etcd"))
	case "aescbc":
		cipher.NewCBCEncrypter(block, nonce[:16]).CryptBlocks(plain, plain)
		sealed = slices.Concat(nonce[:16], plain)
	}
	return "k8s:enc:" + provider + ":v1:key:" + string(sealed)
}

// checkKeysWith runs the check on a host whose Secrets have these providers.
func checkKeysWith(t *testing.T, providers string, stored ...string) error {
	m, writes := controlPlane(t), []etcd.Write{}
	manifest := apiServerManifest
	if providers != "" {
		write(t, m.Proc+"/keys.yaml", "resources: [{resources: [secrets], providers: ["+providers+"]}]")
		manifest = strings.Replace(manifest, "]", ", --encryption-provider-config="+m.Proc+"/keys.yaml]", 1)
	}
	write(t, m.manifestOf("kube-apiserver"), manifest)
	for i, value := range stored {
		writes = append(writes, etcd.Write{Key: fmt.Sprint("/registry/secrets/default/", i), Value: value})
	}
	_, err := m.Perform(t.Context(), Step{Action: CheckKeys, Secrets: snapshotOf(t, writes...).Secrets})
	return err
}

func TestAKeyIsKnownByWhatItOpensAndNotByItsName(t *testing.T) {
	ours, other := bytes.Repeat([]byte("a"), 32), bytes.Repeat([]byte("b"), 32)
	for _, kind := range []string{"secretbox", "aesgcm", "aescbc"} {
		providers := fmt.Sprintf("{%s: {keys: [{name: key, secret: %s}]}}", kind, base64.StdEncoding.EncodeToString(ours))
		if err := checkKeysWith(t, providers, encrypted(kind, ours)); err != nil {
			t.Errorf("%s: %v", kind, err)
		}
		dated := strings.NewReplacer("name: key", `name: "key-10:11:12"`, ":v1:key:", ":v1:key-10:11:12:").Replace
		if err := checkKeysWith(t, dated(providers), dated(encrypted(kind, ours))); err != nil {
			t.Errorf("%s, with colons in its key's name: %v", kind, err)
		}
		wantError(t, checkKeysWith(t, dated(providers), dated(encrypted(kind, other))), "that this API server lacks")
		needs := fmt.Sprintf("need a %s key named \"key\"", kind)
		old := encrypted(kind, ours)
		wantError(t, checkKeysWith(t, providers, old, old, encrypted(kind, other)), needs)
		wantError(t, checkKeysWith(t, "", encrypted(kind, ours)), needs)
		wantError(t, checkKeysWith(t, providers, "k8s\x00plain"), "the provider identity")
	}
	wantError(t, checkKeysWith(t, "{kms: {name: a}}", "k8s:enc:kms:v2:b:data"), `a kms key named "b"`)
	for providers, stored := range map[string]string{
		"{kms: {name: a}}": "k8s:enc:kms:v2:a:data", "{identity: {}}": "k8s\x00plain", "": "k8s\x00plain",
	} {
		if err := checkKeysWith(t, providers, stored); err != nil {
			t.Errorf("%s: %v", providers, err)
		}
	}
}

func TestOnlyTheNarrowestEntryForSecretsCounts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.yaml")
	write(t, path, `resources: [{resources: [secrets], providers: [kms: {}]}, {resources: ["*.*"], providers: [a: {}]}]`)
	if providers, err := providersOfSecrets(path); len(providers) != 1 || err != nil {
		t.Errorf("got %v, %v", providers, err)
	}
}

func TestASnapshotIsKnownByItsCAAndElseByItsMembers(t *testing.T) {
	ours, theirs := kubetest.NewCA().CertPEM, kubetest.NewCA().CertPEM
	clusterWith := func(ca string) *Snapshot {
		return snapshotOf(t, etcd.Write{Key: "/registry/namespaces/kube-system", Value: "k8s"},
			etcd.Write{Key: "/registry/configmaps/kube-system/kube-root-ca.crt", Value: "k8s\x00\x12" + ca + "\x1a"})
	}
	stranger := []etcd.Member{{ID: 1, PeerURLs: []string{"https://a:1"}}}
	friend := []etcd.Member{{PeerURLs: []string{"https://b:1"}}}
	for i, c := range []struct {
		snapshot *Snapshot
		peers    []etcd.Member
		want     string
	}{
		{clusterWith(ours), stranger, ""}, {clusterWith(theirs), friend, "another CA"},
		{snapshotOf(t), friend, "no Kubernetes"}, {clusterWith(""), friend, ""}, {clusterWith(""), stranger, "know none"},
	} {
		c.snapshot.Peers = c.peers
		member := etcdhost.Host{Name: "e1"}
		member.Settings = etcdhost.Settings{etcdhost.InitialCluster: "b=https://b:2380"}
		got := (&Request{
			Snapshot: c.snapshot, Members: []etcdhost.Host{member}, ControlPlane: []string{"cp1"},
			Surveys: map[string]Survey{"cp1": {Authorities: authoritiesIn([]byte(ours))}},
		}).whyForeign()
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%d: got %q", i, got)
		}
	}
}

func TestDataNearTheQuotaLosesItsHistoryAndNothingElse(t *testing.T) {
	writes := []etcd.Write{{Key: "gone", Value: "v"}, {Key: "gone"}}
	for i := range 20 {
		writes = append(writes, etcd.Write{Key: fmt.Sprint(i % 2), Value: strings.Repeat(fmt.Sprint(i%10), 50_000)})
	}
	path, large := filepath.Join(t.TempDir(), "db"), hosttest.Database{Writes: writes}.Text(t)
	write(t, path, large)
	wantError(t, makeWritable(path, 100_000), "raise --quota-backend-bytes")
	write(t, path, large)
	if err := makeWritable(path, 300_000); err != nil {
		t.Fatal(err)
	}
	err := etcdsnapshot.ReadDatabase(path, func(database etcdsnapshot.Database) error {
		live, err := liveWrites(database)
		kept := database.Writes().Stats().KeyN
		got := fmt.Sprintf("%d %d %.1s %.1s", kept, database.Revision(), live["0"].Value, live["1"].Value)
		if got != "2 22 8 9" {
			t.Errorf("got %s", got)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestDamagedDataIsAnErrorAndNoCrash(t *testing.T) {
	settings := etcdhost.Settings{etcdhost.DataDir: t.TempDir()}
	whole := hosttest.Database{Writes: []etcd.Write{{Key: "a", Value: strings.Repeat("v", 9000)}}}.Text(t)
	header := whole[:2*os.Getpagesize()]
	for text, want := range map[string]int64{whole: 1, header: 0, header + strings.Repeat("x", 1<<16): 0} {
		write(t, databaseOf(settings), text)
		if _, revision, err := readStopped(databaseOf(settings)); revision != want || (err == nil) != (want > 0) {
			t.Errorf("%d bytes: got %d", len(text), revision)
		}
	}
}
