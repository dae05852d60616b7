package staticpod

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func podText(name, namespace string) string {
	return fmt.Sprintf(`{"metadata": {"name": %q, "namespace": %q}, "spec": {"containers": [`+
		`{"name": %[1]q, "command": [%[1]q, "--kubeconfig", "/own.conf"]}]}}`, name, namespace)
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAPodIsFoundByWhatItsManifestSays(t *testing.T) {
	own := podText("etcd", "kube-system")
	for _, name := range []string{"etcd.yaml", "etcd.yml", "etcd.json", "10-store"} {
		dir := folderOf(t, map[string]string{
			name: own, ".hidden.yaml": own, "old/etcd.yaml": own, "notes.txt": "[",
			"tenant.yaml": podText("etcd", "tenant"), "etcd-events.yaml": podText("etcd-events", "kube-system"),
		})
		pod, err := OpenPod("etcd", dir+"/etcd.yaml")
		if err != nil || pod.Manifest.Path != filepath.Join(dir, name) || pod.CheckSole() != nil {
			t.Errorf("%s: got %+v, %v", name, pod, err)
		}
		if _, err := OpenPod("kube-scheduler", dir+"/kube-scheduler.yaml"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAPodWithACopyIsNeitherRestartedNorParked(t *testing.T) {
	own := podText("etcd", "kube-system")
	dir := folderOf(t, map[string]string{"etcd.yaml": own, "a.bak": own})
	pod, err := OpenPod("etcd", dir+"/etcd.yaml")
	if err != nil {
		t.Fatal(err)
	}
	_, notParked := pod.Park()
	for _, err := range []error{notParked, pod.Replace(t.Context(), time.Second, nil)} {
		if err == nil || !strings.Contains(err.Error(), "etcd.yaml and also in "+dir+"/a.bak") {
			t.Errorf("got %v", err)
		}
	}
	all, _ := All(dir)
	files, _ := Files(dir, "etcd")
	if text, _ := os.ReadFile(dir + "/etcd.yaml"); string(text) != own || len(all) != 1 || len(files) != 2 {
		t.Errorf("got %s, %v and %q", text, all, files)
	}
}

func TestAManifestOfAnyNameIsParkedAndComesBack(t *testing.T) {
	dir := folderOf(t, map[string]string{"store.json": podText("etcd", "")})
	for _, step := range []struct {
		move func(*Pod) (bool, error)
		file string
	}{{(*Pod).Park, ".parked-store.json"}, {(*Pod).Unpark, "store.json"}} {
		pod, err := Locate("etcd", dir+"/etcd.yaml")
		if err == nil {
			_, err = step.move(pod)
		}
		if _, missing := os.Stat(filepath.Join(dir, step.file)); err != nil || missing != nil {
			t.Fatal(err, missing)
		}
	}
}

func TestOnlyTheStaticPodsOwnProcessCounts(t *testing.T) {
	const (
		name      = "kube-controller-manager"
		static    = "0::/kubepods/burstable/pod0123456789abcdef0123456789abcdef/1"
		scheduled = "0::/kubepods.slice/kubepods-pod01234567_89ab_cdef_0123_456789abcdef.slice/2"
	)
	files := map[string]string{}
	for pid, process := range [][3]string{
		{name + " --kubeconfig=/own.conf", static},
		{name + " --kubeconfig=/own.conf", scheduled},
		{name + " --kubeconfig=/tenant.conf", static},
		{"/usr/bin/kube-controllers --kubeconfig=/own.conf", static},
		{"/manager", static, "/pods/0123/containers/kube-vip/1 /dev/termination-log"},
		{"/manager", scheduled, "/pods/0123/containers/kube-vip/1 /dev/termination-log"},
	} {
		short := fmt.Sprintf("%.15s", filepath.Base(strings.Fields(process[0])[0]))
		files[fmt.Sprint(pid, "/stat")] = "1 (" + short + ") S" + strings.Repeat(" 7", 30)
		files[fmt.Sprint(pid, "/cmdline")] = strings.ReplaceAll(process[0], " ", "\x00") + "\x00"
		files[fmt.Sprint(pid, "/cgroup")], files[fmt.Sprint(pid, "/mountinfo")] = process[1], process[2]
	}
	proc := folderOf(t, files)
	dir := folderOf(t, map[string]string{name + ".yaml": podText(name, ""), "vip.yml": podText("kube-vip", "")})
	manager, err := OpenPod(name, filepath.Join(dir, name+".yaml"))
	vip, otherErr := Named(dir, "kube-vip")
	if err != nil || otherErr != nil {
		t.Fatal(err, otherErr)
	}
	var got []int
	for _, pod := range []*Pod{manager, vip} {
		pod.Proc = proc
		running, _ := pod.Processes()
		for _, process := range running {
			got = append(got, process.PID)
		}
	}
	if diff := cmp.Diff([]int{0, 4}, got); diff != "" {
		t.Error(diff)
	}
}
