package kubeadmjoin

import (
	"encoding/json"
	"fmt"

	"keelson/internal/base/seal"
	"keelson/internal/engine/operation"
	"keelson/internal/system/kubeadm"
)

// sealKeyOf returns the key that others seal to. A check makes none.
func sealKeyOf(run *operation.Run, layout kubeadm.Layout) (string, error) {
	if run.Check {
		return "", nil
	}
	key, err := seal.LoadOrCreate(layout.KubernetesDir)
	if err != nil {
		return "", err
	}
	return key.Public(), nil
}

// sealTo returns nothing for a host that has made no key.
func sealTo(key, purpose, host string, value any) (string, error) {
	text, err := json.Marshal(value)
	if err != nil || key == "" {
		return "", err
	}
	return seal.To(key, purpose, host, text)
}

func unseal(layout kubeadm.Layout, purpose, host, sealed string, value any) error {
	key, err := seal.Load(layout.KubernetesDir)
	if err != nil {
		return fmt.Errorf("this host has lost its sealing key since it was inspected: run again: %w", err)
	}
	text, err := key.Open(purpose, host, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
