package kubeadmjoin

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"keelson/internal/base/ansible"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/system/kube"
	"keelson/internal/system/kubeadm"
)

func TestTheModulesArgumentsReachKubeadmAndItsTokenIsNotShown(t *testing.T) {
	cluster := kubeadmtest.NewCluster(t)
	host := cluster.NewHost()
	fake := machines(func(string, kubeadm.Command) kubeadm.Machine { return host.Machine })
	module := ansible.Define(spec, fake.runModule)
	run := func() string {
		arguments, _ := json.Marshal(object{
			"api_servers":      []string{kubeadmtest.Server},
			"token":            kubeadmtest.Token + "\n",
			"ca_cert_hashes":   kube.Pins(kube.ParseCertificates([]byte(cluster.CA.CertPEM))),
			"taints":           []object{{"key": "a", "effect": "NoSchedule"}},
			"kubeadm_timeouts": object{"tlsBootstrap": 90},
			"wait_ready":       true,
			"_ansible_diff":    true,
		})
		var output bytes.Buffer
		program := ansible.Program{Modules: []*ansible.Module{module}, Stdin: bytes.NewReader(arguments), Stdout: &output}
		program.Main([]string{"keelson", "kubeadm_join", "-"})
		return output.String()
	}

	output := run()

	for _, want := range []string{`"changed":true`, `"state":"not_joined"`, "tlsBootstrap: 1m30s", "name: its-hostname"} {
		if !strings.Contains(output, want) {
			t.Errorf("%s is not in %s", want, output)
		}
	}
	if strings.Contains(output, kubeadmtest.Token) || len(cluster.Nodes["its-hostname"].Spec.Taints) != 1 {
		t.Errorf("got %s", output)
	}
	if again := run(); !strings.Contains(again, `"changed":false`) || !strings.Contains(again, `"state":"joined"`) {
		t.Errorf("the second run gave %s", again)
	}
}
