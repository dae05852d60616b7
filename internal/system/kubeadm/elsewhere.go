package kubeadm

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// seeing runs work so that the programs which it starts find a folder at /etc/kubernetes. kubeadm has no flag for
// where the kubeconfigs are. The mount is in a namespace of one thread's, so nothing else on the host sees it.
func seeing(dir string, work func() error) error {
	usual := StandardLayout().KubernetesDir
	wanted, err := os.Stat(dir)
	if there, _ := os.Stat(usual); err != nil || os.SameFile(wanted, there) {
		return work()
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that the thread ends with its namespace
		err := errors.Join(os.MkdirAll(usual, 0o755), unix.Unshare(unix.CLONE_NEWNS))
		if err == nil {
			err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
		}
		if err == nil {
			err = unix.Mount(dir, usual, "", unix.MS_BIND|unix.MS_REC, "")
		}
		if err != nil {
			done <- fmt.Errorf("cannot show %s to kubeadm, which looks only in %s: %w", dir, usual, err)
			return
		}
		done <- work()
	}()
	return <-done
}
