package seal

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"
)

func newKey(t *testing.T, dir string) *Key {
	t.Helper()
	key, err := LoadOrCreate(dir)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestOnlyItsRecipientOpensAnUnalteredMessage(t *testing.T) {
	dir := t.TempDir()
	sealed, err := To(newKey(t, dir).Public(), "keys", "w1", []byte("secret"))
	if err != nil {
		t.Fatal(err)
	}
	key := newKey(t, dir)
	if opened, err := key.Open("keys", "w1", sealed); err != nil || string(opened) != "secret" {
		t.Fatalf("opened %q, %v", opened, err)
	}
	refuse := func(what string, key *Key, purpose, recipient, sealed string) {
		if _, err := key.Open(purpose, recipient, sealed); err == nil {
			t.Errorf("opened with %s", what)
		}
	}
	refuse("another key", newKey(t, t.TempDir()), "keys", "w1", sealed)
	refuse("another name", key, "keys", "w2", sealed)
	refuse("another purpose", key, "token", "w1", sealed)
	raw, _ := base64.StdEncoding.DecodeString(sealed)
	for i := range raw {
		raw[i] ^= 1
		refuse("a flipped bit", key, "keys", "w1", base64.StdEncoding.EncodeToString(raw))
		raw[i] ^= 1
		refuse("its end cut off", key, "keys", "w1", base64.StdEncoding.EncodeToString(raw[:i]))
	}
}

func TestAStoredKeyStaysReadableAndADamagedOneIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	// The X25519 private key of 32 bytes of 1, and its public half as OpenSSL derives it.
	const stored = "keelson-seal-v1 AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=\n"
	const public = "pOCSkrZRwni5dyxWn1+puxPZBrRqtoyd+dwrRAn4ogk="
	for text, kept := range map[string]bool{stored: true, stored[:20]: false} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil || os.Chmod(path, 0o755) != nil {
			t.Fatal(err)
		}
		got := newKey(t, filepath.Dir(path)).Public()
		if info, _ := os.Stat(path); (got == public) != kept || info.Mode() != 0o600 {
			t.Errorf("%q gave the public key %s and the mode %v", text, got, info.Mode())
		}
	}
}
