package join

import (
	"os"
	"strings"
	"testing"
)

func TestAnotherConfigDirTakesThePlaceOfKubeadmsOnABlankHost(t *testing.T) {
	f, dir := newWorker(t), t.TempDir()
	f.must(os.MkdirAll(f.host.Layout.ManifestDir(), 0o755))
	f.options.ConfigPath = dir + "/join.yaml"
	f.options.UseConfigDir(dir)
	f.converge(NotJoined)
	if !strings.Contains(f.host.Read(dir+"/kubelet.conf"), "server:") {
		t.Error("kubelet.conf is elsewhere")
	}
}

func TestAHostThatHasFilesInKubeadmsFolderGoesOnUsingIt(t *testing.T) {
	f := newWorker(t)
	f.host.Write(f.host.Layout.KubernetesDir+"/mine", "")
	f.options.UseConfigDir(t.TempDir())
	if warnings := f.converge(NotJoined).Warnings; len(warnings) != 1 || !exists(f.host.Layout.KubernetesDir+"/mine") {
		t.Errorf("the warnings are %v", warnings)
	}
}

func TestANodeInAnotherConfigDirIsSeenAndIsNotSplitInTwo(t *testing.T) {
	f, dir := newWorker(t), t.TempDir()
	f.converge(NotJoined)
	f.must(os.Rename(f.host.Layout.KubeletConf(), dir+"/kubelet.conf"))
	f.options.UseConfigDir(dir)
	if report, err := f.check(); err != nil || report.State != Joined {
		t.Errorf("got %v, %v", report, err)
	}
	delete(f.cluster.Nodes, "n")
	f.wantRefusal("kubeadm writes only in")
}
