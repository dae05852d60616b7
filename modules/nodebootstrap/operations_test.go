package nodebootstrap

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"keelson/internal/engine/operation"
	"keelson/internal/fake/operationtest"
)

func TestCheckModeListsAMastersStepsAndShowsNoCredential(t *testing.T) {
	base := t.TempDir()
	for name, text := range map[string]string{
		"node/node-config.yaml": "kind: NodeConfig\n", "node/client-ca.crt": "CA", "sysconfig": "PROXY=SECRET",
		"master/admin.kubeconfig": `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
			clusters: [{name: c, cluster: {server: "https://m"}}], users: [{name: u, user: {token: SECRET}}]}`,
	} {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(base, name)), 0o755)
		if err := os.WriteFile(filepath.Join(base, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	play := operationtest.NewPlay(t, operation.Inventory{})
	play.Check, play.Variables["m"] = true, operationtest.Object{
		"node_bootstrap_group_name": "infra", "node_bootstrap_config_base": base,
		"node_bootstrap_sysconfig": base + "/sysconfig", "node_bootstrap_registry_certs_dir": base + "/registry",
		"node_bootstrap_masters_group": "masters", "group_names": []string{"masters"},
	}
	result := play.Run(migrate, "m", nil)
	actions, diff := result.Strings("actions"), result["diff"].(operationtest.Object)["after"].(string)
	if len(actions) != 6 || !strings.Contains(actions[0], "master/admin.kubeconfig") {
		t.Errorf("got %q", actions)
	}
	if !strings.Contains(diff, "masterKubeConfig: node.kubeconfig") || strings.Contains(diff, "SECRET") {
		t.Errorf("got the diff %s", diff)
	}
	if _, err := os.Stat(base + "/node/bootstrap.kubeconfig"); err == nil {
		t.Error("check mode made a copy")
	}
}
