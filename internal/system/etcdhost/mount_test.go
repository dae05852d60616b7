package etcdhost_test

import (
	"os"
	"strings"
	"testing"

	"keelson/internal/fake/hosttest"
	"keelson/internal/system/etcdhost"
)

func TestADiskThatIsNotMountedIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		fstab, unit, mounted, dir string
		hasData                   bool
		want                      string
	}{
		"the directory itself":  {fstab: "UUID=1 @/etcd/ ext4 defaults", dir: "@/etcd", want: "mount @/etcd/"},
		"one above it":          {fstab: `UUID=1 @/a\040b ext4`, dir: "@/a b/etcd", want: "mount '@/a b'"},
		"through a link":        {fstab: "UUID=1 @/disk ext4", dir: "@/link", want: "mount @/disk"},
		"a mount unit":          {unit: "[Mount]\nWhere=@/disk\n", dir: "@/disk/etcd", want: "systemctl start @/disk"},
		"etcd ran without it":   {fstab: "UUID=1 @/etcd ext4", dir: "@/etcd", hasData: true, want: "mount @/etcd"},
		"by hand, and empty":    {fstab: "UUID=1 @/etcd ext4 noauto", dir: "@/etcd", want: "mount @/etcd"},
		"by hand, and not used": {fstab: "UUID=1 @/etcd ext4 noauto", dir: "@/etcd", hasData: true},
		"mounted":               {fstab: "UUID=1 @/etcd ext4", mounted: "/dev/b @/etcd ext4", dir: "@/etcd"},
		"a comment":             {fstab: "#UUID=1 @/etcd ext4\nUUID=2 none swap", dir: "@/etcd"},
		"a name that is longer": {fstab: "UUID=1 @/etcd ext4", dir: "@/etcd-events"},
	} {
		root := t.TempDir()
		at := strings.NewReplacer("@", root).Replace
		hosttest.WriteFile(t, root+"/fstab", at(c.fstab))
		hosttest.WriteFile(t, root+"/mounts", at("/dev/a / ext4\n"+c.mounted))
		hosttest.WriteFile(t, root+"/units/disk.mount", at(c.unit))
		if err := os.Symlink("disk/etcd", root+"/link"); err != nil {
			t.Fatal(err)
		}
		if c.hasData {
			hosttest.WriteData(t, at(c.dir), 1, 1)
		}
		machine := etcdhost.Machine{
			UnitsDir: root + "/units", Mounts: etcdhost.MountTables{Fstab: root + "/fstab", Mounted: root + "/mounts"},
		}
		settings := etcdhost.Settings{etcdhost.DataDir: at(c.dir)}
		err := machine.CheckCanRun(t.Context(), settings)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), "`"+at(c.want)+"`") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
