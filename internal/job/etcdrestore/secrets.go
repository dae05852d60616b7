package etcdrestore

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"slices"

	"golang.org/x/crypto/salsa20"
	"gopkg.in/yaml.v3"
)

// SecretSample tells which key a stored Secret needs. It has too little of the Secret to tell anything else.
type SecretSample struct {
	Provider, KeyName string // "identity" and nothing, for one that is not encrypted. The name ends at its first colon.
	Start             []byte // the nonce, and the encrypted header that every object begins with
}

const (
	identity   = "identity"
	headerSize = 44              // the longest that any provider needs
	sampleSize = headerSize + 64 // with room for the rest of a name that has a colon, such as a time of day
)

// samplesOf takes the oldest and the newest Secret under each key's name, since two keys may have one name.
func samplesOf(oldestFirst []version) (samples []SecretSample) {
	byKey := map[string][]SecretSample{}
	for _, secret := range oldestFirst {
		sample := SecretSample{Provider: identity}
		// k8s:enc:PROVIDER:VERSION:NAME:DATA
		if parts := bytes.SplitN(secret.Value, []byte(":"), 6); len(parts) == 6 && string(parts[0]) == "k8s" {
			sample = SecretSample{string(parts[2]), string(parts[4]), bytes.Clone(parts[5][:min(sampleSize, len(parts[5]))])}
		}
		key := sample.Provider + ":" + sample.KeyName
		byKey[key] = append(byKey[key][:min(1, len(byKey[key]))], sample)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		samples = append(samples, byKey[key]...)
	}
	return samples
}

// provider is one of an EncryptionConfiguration's, under its kind.
type provider map[string]struct {
	Name string // of a KMS plugin
	Keys []struct{ Name, Secret string }
}

// checkKeys returns nil when this host's API server has a key for each sample.
func (m Machine) checkKeys(samples []SecretSample) error {
	pod, err := m.pod("kube-apiserver")
	if err != nil || pod.Manifest == nil {
		return err
	}
	providers, err := providersOfSecrets(pod.File("encryption-provider-config"))
	if err != nil {
		return err
	}
	for _, sample := range samples {
		if slices.ContainsFunc(providers, sample.isOpenedBy) {
			continue
		}
		needed := fmt.Sprintf("a %s key named %q", sample.Provider, sample.KeyName)
		if sample.Provider == identity {
			needed = "the provider identity"
		}
		return fmt.Errorf("the snapshot's Secrets need %s that this API server lacks, so it would never be ready. Put "+
			"that into its encryption configuration. Or: %s", needed, acceptForeign)
	}
	return nil
}

func providersOfSecrets(path string) (providers []provider, err error) {
	var config struct {
		Resources []struct {
			Resources []string
			Providers []provider
		}
	}
	if path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("its API server would not start again: %w", err)
		} else if yaml.Unmarshal(text, &config) != nil { // its error may quote a key
			return nil, fmt.Errorf("its API server would not start again, as %s is no EncryptionConfiguration", path)
		}
	}
	for _, resource := range []string{"secrets", "*.", "*.*"} { // the API server takes only the narrowest
		for _, entry := range config.Resources {
			if slices.Contains(entry.Resources, resource) {
				providers = append(providers, entry.Providers...)
			}
		}
		if providers != nil {
			return providers, nil
		}
	}
	return []provider{{identity: {}}}, nil
}

// under returns the sample as a key of this name reads it, and whether it has that name.
func (s SecretSample) under(name string) (SecretSample, bool) {
	start, isNamed := bytes.CutPrefix(slices.Concat([]byte(s.KeyName+":"), s.Start), []byte(name+":"))
	return SecretSample{s.Provider, name, start}, isNamed
}

func (s SecretSample) isOpenedBy(candidate provider) bool {
	settings, isOfKind := candidate[s.Provider]
	if !isOfKind || len(settings.Keys) == 0 { // only its name can be seen of a KMS plugin's key
		_, isNamed := s.under(settings.Name)
		return isOfKind && isNamed
	}
	for _, key := range settings.Keys {
		secret, _ := base64.StdEncoding.DecodeString(key.Secret) // a wrong one opens nothing
		sample, isNamed := s.under(key.Name)
		// An object is stored as a protocol buffer, or as JSON that begins with kind or apiVersion.
		if isNamed && slices.Contains([]string{"k8s\x00", `{"ki`, `{"ap`}, string(sample.decryptHeader(secret))) {
			return true
		}
	}
	return false
}

// decryptHeader returns an object's first four bytes. A sample is too short for its cipher's own check.
func (s SecretSample) decryptHeader(key []byte) []byte {
	block, err := aes.NewCipher(key)
	if err != nil || len(s.Start) < headerSize {
		return nil
	}
	plain := make([]byte, 36)
	switch {
	case s.Provider == "aescbc":
		cipher.NewCBCDecrypter(block, s.Start[:16]).CryptBlocks(plain, s.Start[16:32])
	case s.Provider == "aesgcm": // the data is counted from 2, after a nonce of 12 bytes
		cipher.NewCTR(block, slices.Concat(s.Start[:12], []byte{0, 0, 0, 2})).XORKeyStream(plain, s.Start[12:16])
	case s.Provider == "secretbox" && len(key) == 32: // a nonce of 24 and a tag of 16, whose key takes 32 of the stream
		copy(plain[32:], s.Start[40:headerSize])
		salsa20.XORKeyStream(plain, plain, s.Start[:24], (*[32]byte)(key))
		return plain[32:]
	}
	return plain[:4]
}
