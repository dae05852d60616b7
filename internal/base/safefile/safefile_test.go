package safefile

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectOnly(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	got := map[string]string{}
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		got[entry.Name()] = string(text)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

func TestAWriteKeepsLinkOwnerModeAndExtendedAttributes(t *testing.T) {
	needRoot(t)
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	must(t, errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Symlink("file", link)))
	must(t, errors.Join(os.Chown(file, 12, 34), unix.Chmod(file, 0o4750)))
	labels := map[string]string{"user.note": "kept", "security.selinux": "system_u:object_r:etc_t:s0\x00"}
	for name, value := range labels {
		must(t, unix.Setxattr(file, name, []byte(value), 0))
	}
	backup := link + ".bak"
	must(t, errors.Join(Copy(link, backup), Write(link, []byte("new"), Options{})))
	expectOnly(t, dir, map[string]string{"file": "new", "link": "new", "link.bak": "old"})
	for _, path := range []string{file, backup} {
		info, err := os.Lstat(path)
		must(t, err)
		got := map[string]string{}
		for name := range labels {
			value := make([]byte, 100)
			size, _ := unix.Getxattr(path, name, value)
			got[name] = string(value[:max(size, 0)])
		}
		if diff := cmp.Diff(Attributes{"12", "34", "4750"}, Of(info)) + cmp.Diff(labels, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func TestAFullDiskOrAFailedValidationLeavesTheOldFile(t *testing.T) {
	needRoot(t)
	dir := t.TempDir()
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=8k"))
	t.Cleanup(func() { must(t, unix.Unmount(dir, 0)) })
	file := filepath.Join(dir, "file")
	must(t, Write(file, []byte("old"), Options{}))
	if err := Write(file, make([]byte, 1<<20), Options{Unsafe: true}); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a full disk gave %v", err)
	}
	if err := Write(file, []byte("new"), Options{Validate: Command("grep", "valid", "%s")}); err == nil {
		t.Error("a failed validation gave no error")
	}
	expectOnly(t, dir, map[string]string{"file": "old"})
}

func TestABindMountedFileNeedsAnUnsafeWrite(t *testing.T) {
	needRoot(t)
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	must(t, errors.Join(os.WriteFile(file, []byte("old"), 0o600), unix.Mount(file, file, "", unix.MS_BIND, "")))
	t.Cleanup(func() { must(t, unix.Unmount(file, 0)) })
	if err := Write(file, []byte("refused"), Options{}); !errors.Is(err, syscall.EBUSY) {
		t.Errorf("got %v", err)
	}
	must(t, Write(file, []byte("new"), Options{Unsafe: true}))
	expectOnly(t, dir, map[string]string{"file": "new"})
}

func TestAnOverwriteGrowsAndShrinksAFileAndKeepsItsInode(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	must(t, errors.Join(os.WriteFile(file, []byte("old"), 0o600), os.Link(file, filepath.Join(dir, "link"))))
	for _, text := range []string{"much longer", "s"} {
		must(t, overwrite(file, []byte(text), Options{}))
		expectOnly(t, dir, map[string]string{"file": text, "link": text})
	}
}

func TestADirectoryWithoutFsyncIsNoError(t *testing.T) {
	must(t, SyncDir("/proc")) // its fsync gives EINVAL, as that of a shared folder does
}

func TestAKilledWriterLeavesAWholeFile(t *testing.T) {
	const size = 1 << 20
	if file := os.Getenv("WRITE_FOR_EVER"); file != "" {
		for i := 0; ; i++ {
			must(t, Write(file, bytes.Repeat([]byte{byte(i)}, size), Options{}))
			_, _ = os.Stdout.WriteString(".")
		}
	}
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	for delay := range 10 {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
		writer.Env = append(os.Environ(), "WRITE_FOR_EVER="+file)
		progress, err := writer.StdoutPipe()
		must(t, errors.Join(err, writer.Start()))
		_, err = progress.Read(make([]byte, 1))
		time.Sleep(time.Duration(delay) * 700 * time.Microsecond)
		must(t, errors.Join(err, writer.Process.Kill()))
		_ = writer.Wait()
		text, err := os.ReadFile(file)
		if must(t, err); bytes.Count(text, text[:1]) != size {
			t.Fatal("the file is torn")
		}
	}
	must(t, Write(file, []byte("next"), Options{}))
	expectOnly(t, dir, map[string]string{"file": "next"})
}

func TestWritersThatLockLoseNothing(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	var writers sync.WaitGroup
	for range 30 {
		writers.Go(func() {
			unlock, err := Lock(file)
			if err == nil {
				defer unlock()
				text, _ := os.ReadFile(file)
				err = Write(file, append(text, 'x'), Options{})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	expectOnly(t, dir, map[string]string{"file": strings.Repeat("x", 30)})
}

func TestModes(t *testing.T) {
	for given, want := range map[string]uint32{
		`416`: 0o640, `"0640"`: 0o640, `"640"`: 0o640, `"0o600"`: 0o600, `""`: 0o644,
		`"u=rw,g=r,o="`: 0o640, `"go-r"`: 0o600, `"a+X"`: 0o644, `"u+x,g=u"`: 0o774, `"u+s"`: 0o4644,
	} {
		var mode Mode
		if must(t, mode.UnmarshalJSON([]byte(given))); mode.Apply(0o644, false) != want {
			t.Errorf("%s turns 0644 into %o, want %o", given, mode.Apply(0o644, false), want)
		}
	}
	for _, given := range []string{`"0689"`, `"rw"`, `99999`, `true`, `"u=r,"`} {
		if new(Mode).UnmarshalJSON([]byte(given)) == nil {
			t.Errorf("%s was taken for a mode", given)
		}
	}
}
