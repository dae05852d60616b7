package kubeadmendpoints

import (
	"testing"

	"keelson/internal/fake/kubeadmtest"
)

func nginxFor(hosts ...string) string {
	for i, host := range hosts {
		hosts[i] = address(host)
	}
	return kubeadmtest.NginxConfig(hosts...)
}

func TestAProxyFollowsTheInventoryAndThenCostsNoSession(t *testing.T) {
	r := newRole(t)
	w1 := r.hosts["w1"]
	config := w1.WriteNginx(nginxFor("cp1", "cp9", "cp3"))
	r.converge("w1")
	r.same(nginxFor("cp1", "cp2", "cp3"), w1.Read(config))
	clear(r.Sessions)
	r.run()
	r.same(1, r.Sessions["w1"])
}

func TestAProxyOutsideThePlayDropsAHostThatIsLeavingAndStillAnswers(t *testing.T) {
	r := newRole(t)
	w1 := r.hosts["w1"]
	config := w1.WriteNginx(nginxFor("cp1", "cp2", "cp3"))
	r.Inventory.Batch = []string{"cp1"}
	r.leaving = Leaving{Hosts: []string{"cp3"}, Names: []string{"cp3"}}
	r.same("", r.run())
	r.same(nginxFor("cp1", "cp2"), w1.Read(config))
}

func TestAProxyThatCannotBeReadIsNamedAndStopsNothing(t *testing.T) {
	r := newRole(t)
	r.hosts["w1"].WriteNginx("events {}")
	r.converge()
	r.has(r.warnings, "The local proxy of w1 does not follow the inventory", "nginx.conf has neither")
}

func TestAProxyThatCannotBeReadKeepsOnlyALiveHostFromLeaving(t *testing.T) {
	r := newRole(t)
	r.hosts["w1"].WriteNginx("events {}")
	r.leaving = Leaving{Hosts: []string{"cp3"}, Names: []string{"cp3"}}
	r.has(r.run(), "the local proxy of w1 may have no other upstream")
	r.leaving.Dead = r.leaving.Hosts
	r.same("", r.run())
}

func TestAHostThatAProxyDoesNotGetIsNamed(t *testing.T) {
	r := newRole(t)
	r.hosts["w1"].WriteNginx(nginxFor("cp1", "cp2"))
	r.kill("cp3")
	r.same("", r.run())
	r.has(r.warnings, "The local proxy of w1 does not list cp3")
}
