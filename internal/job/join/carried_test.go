package join

import (
	"fmt"
	"net/http"
	"testing"
	"time"
)

func TestAControlPlaneThatLacksAFileOfTheClustersIsRefusedFirst(t *testing.T) {
	f := newControlPlane(t)
	path := f.cluster.Dir + "/scheduler.yaml"
	f.cluster.Configuration += fmt.Sprintf(
		"scheduler: {extraArgs: {config: /it}, extraVolumes: [{hostPath: %s, mountPath: /it}]}\n", path)
	f.wantRefusal(path + " is needed for kube-scheduler's --config")
	f.host.Write(path, "by hand")
	f.converge(NotJoined)
}

func TestOnlyAHostWithAStaticPodWaitsForItsBalancer(t *testing.T) {
	for _, hasPod := range []bool{false, true} {
		f := newWorker(t)
		f.options.KubeletServer = "https://localhost:6443"
		f.answer(map[string]int{f.options.KubeletServer: http.StatusBadGateway})
		if hasPod {
			f.host.WriteNginx("")
		}
		elapsed := f.elapsed()
		if f.converge(NotJoined); elapsed() > 30*time.Second != hasPod {
			t.Errorf("with a pod %v, it took %s", hasPod, elapsed())
		}
	}
}
