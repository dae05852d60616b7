package kubeadmjoin

import (
	"os"
	"strings"
	"testing"

	"keelson/internal/base/retry"
	"keelson/internal/fake/kubeadmtest"
	"keelson/internal/system/kube"
)

const (
	firstAddress  = "198.51.100.1"
	secondAddress = "198.51.100.2"
	localEndpoint = "https://localhost:6443"
)

// withProxies has the workers use a local proxy, which serves while isServed says so. It adds w9, outside the play.
func (r *role) withProxies(isServed func() bool) {
	r.hosts["w9"] = r.cluster.NewHost()
	r.Inventory.Cluster = append(append([]string{"cp1"}, r.Inventory.Batch...), "w9")
	r.Variables["all"]["kube_apiserver_endpoint"] = localEndpoint
	r.Variables["all"]["endpoint_facts_cluster"] = object{"addresses": object{
		"cp1": object{"access_address": firstAddress}, "cp2": object{"access_address": secondAddress},
	}}
	r.cluster.Intercept = func(server string) error {
		if server == localEndpoint && !isServed() || kube.Host(server) == secondAddress && r.cluster.Nodes["cp2"] == nil {
			return retry.Transientf("connection refused")
		}
		return nil
	}
}

func TestAProxyOutsideThePlayLearnsOfANewControlPlaneHost(t *testing.T) {
	r := newRole(t, "cp2")
	r.withProxies(func() bool { return true })
	config := r.hosts["w9"].WriteNginx(kubeadmtest.NginxConfig(firstAddress))
	r.converge("cp2")
	if got := r.hosts["w9"].Read(config); got != kubeadmtest.NginxConfig(firstAddress, secondAddress) {
		t.Error(got)
	}
}

func TestAProxyThatAKilledRunLeftStaleIsMendedByTheNext(t *testing.T) {
	r := newRole(t, "cp2", "w1")
	r.withProxies(func() bool { return true })
	r.converge("cp2", "w1")
	config := r.hosts["w1"].WriteNginx(kubeadmtest.NginxConfig(firstAddress))
	r.converge("w1")
	if got := r.hosts["w1"].Read(config); got != kubeadmtest.NginxConfig(firstAddress, secondAddress) {
		t.Error(got)
	}
}

func TestAWorkerGetsAProxyOnceAPeerHasOne(t *testing.T) {
	r := newRole(t, "w1")
	w1 := r.hosts["w1"]
	r.withProxies(func() bool { return w1.Read(w1.Layout.ManifestDir()+"/nginx-proxy.yml") != "" })
	r.run()
	r.wantNoFailure()
	if warnings := strings.Join(r.warnings["w1"], ""); !strings.Contains(warnings, "depends on one control-plane host") {
		t.Errorf("the warnings are %q", warnings)
	}

	config := r.hosts["w9"].WriteNginx(kubeadmtest.NginxConfig(firstAddress) + "# a password\n")
	r.afterGather = func() { _ = os.Remove(config) } // the fakes share one disk
	r.run()
	r.wantNoFailure()
	if !strings.Contains(w1.Read(config), firstAddress) ||
		!strings.Contains(w1.Read(w1.Layout.KubeletConf()), localEndpoint) {
		t.Errorf("it has no proxy after:\n%s", r.output)
	}
	if strings.Contains(r.Mail(), "password") {
		t.Error("the configuration is not sealed")
	}
	r.converge()
}
