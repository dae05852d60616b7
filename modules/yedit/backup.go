package yedit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"keelson/internal/base/safefile"
	"keelson/internal/yaml/yamldoc"
)

// checkBackup refuses settings under which no backup could be made, in check mode too.
func (a *args) checkBackup() error {
	if !a.Backup {
		return nil
	}
	if strings.Contains(a.BackupExt, "/") {
		return errors.New("backup_ext is the end of a file name, so it cannot hold a slash")
	}
	if info, err := os.Stat(string(a.BackupDir)); err == nil && !info.IsDir() {
		return fmt.Errorf("backup_dir %s is not a directory; name another", a.BackupDir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("backup_dir: %w", err)
	}
	return nil
}

// backUp copies src, which holds text, and returns the path of the copy.
func (a *args) backUp(text string) (string, error) {
	dir, name := filepath.Split(string(a.Src))
	isBeside := true
	if a.BackupDir != "" {
		// Only its owner may enter a new one, since it may be its own directory that keeps a file private.
		if err := os.MkdirAll(string(a.BackupDir), 0o700); err != nil {
			return "", fmt.Errorf("backup_dir: %w", err)
		}
		from, err := realPath(dir + ".")
		if err != nil {
			return "", err
		}
		to, err := realPath(string(a.BackupDir))
		if err != nil {
			return "", err
		}
		digest := sha256.Sum256([]byte(from)) // it tells files of the same name apart
		name = fmt.Sprintf("%s.%x", name, digest[:4])
		dir, isBeside = strings.TrimSuffix(string(a.BackupDir), "/")+"/", from == to
	}
	// kubelet runs every file in its directory of static pods, whatever its name, unless that starts with a dot.
	if isBeside && !strings.HasPrefix(name, ".") && mayBeReadByKubelet(dir) && isPod(text) {
		name = "." + name
	}
	backup := a.withBackupSuffix(dir + name)
	if err := safefile.Copy(string(a.Src), backup); err != nil {
		return "", err
	}
	return backup, safefile.SyncDir(dir + ".")
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// withBackupSuffix never names an earlier backup of the same second, which may be the only copy of the original.
func (a *args) withBackupSuffix(path string) string {
	if a.BackupExt != "" {
		return path + a.BackupExt
	}
	stamped := path + time.Now().Format(".20060102T150405")
	for free, n := stamped, 1; ; n++ {
		if _, err := os.Lstat(free); err != nil {
			return free
		}
		free = fmt.Sprintf("%s.%d", stamped, n)
	}
}

// mayBeReadByKubelet is true for every directory of a host that has one, since it may be set to read any.
func mayBeReadByKubelet(dir string) bool {
	resolved, _ := realPath(dir + ".") // the file in it was read just now
	_, notOnPath := exec.LookPath("kubelet")
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	return notOnPath == nil || strings.HasSuffix(resolved, "manifests") || filepath.Base(dir) == "manifests" ||
		slices.ContainsFunc([]string{
			"/var/lib/kubelet", "/etc/kubernetes", "/usr/local/bin/kubelet", "/opt/bin/kubelet",
			"/var/lib/rancher", "/var/lib/k0s", "/var/snap/microk8s", "/etc/origin/node",
		}, exists)
}

func isPod(text string) bool {
	if !strings.Contains(text, "Pod") {
		return false
	}
	file, err := yamldoc.Parse(text)
	return err == nil && slices.ContainsFunc(file.Documents, func(root *yamldoc.Node) bool {
		return slices.ContainsFunc(allAt(root, "kind"), func(kind *yamldoc.Node) bool { return kind.Text == "Pod" })
	})
}
