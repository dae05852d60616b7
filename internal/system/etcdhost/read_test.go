package etcdhost

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/fake/servicetest"
	"keelson/internal/system/service"
)

// host is a folder with some files, in which DIR stands for that folder. Its fake systemd reads etcd.service there.
type host struct {
	Machine
	t   *testing.T
	dir string
}

func newHost(t *testing.T, files map[string]string) host {
	h, unit := host{t: t, dir: t.TempDir()}, &servicetest.Unit{}
	for name, text := range files {
		path, text := filepath.Join(h.dir, name), strings.ReplaceAll(text, "DIR/", h.dir+"/")
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	unit.OnReload = func() {
		unit.Loaded = service.Unit{Files: []string{h.dir + "/etcd.service"}, Environment: map[string]string{}}
		text := h.text("etcd.service") + "\n" + h.text("etcd.service.d/zz-keelson.conf")
		for line := range strings.Lines(strings.NewReplacer("\\\n", " ", "DIR/", h.dir+"/").Replace(text)) {
			switch key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key {
			case "ExecStart":
				unit.Loaded.Commands = [][]string{service.SplitWords(value)}
			case "EnvironmentFile":
				unit.Loaded.EnvFiles = append(unit.Loaded.EnvFiles, strings.TrimPrefix(value, "-"))
			case "RootDirectory":
				unit.Loaded.Root = value
			case "BindPaths":
				from, to, _ := strings.Cut(value, ":")
				from, isOptional := strings.CutPrefix(from, "-")
				unit.Loaded.Binds = append(unit.Loaded.Binds, service.Bind{From: from, To: to, IsOptional: isOptional})
			case "Environment":
				name, value, _ := strings.Cut(value, "=")
				unit.Loaded.Environment[name] = value
			}
		}
	}
	unit.OnReload()
	h.Machine = Machine{Services: servicetest.Manager{"etcd": unit}, UnitsDir: h.dir, Unit: Unit{
		Name: "etcd", Prefix: "role_", EnvFile: h.dir + "/etcd.env", StartCommand: "systemctl start etcd",
		Manifest: h.dir + "/manifests/etcd.yaml",
	}}
	return h
}

func (h host) text(name string) string {
	text, _ := os.ReadFile(filepath.Join(h.dir, name))
	return strings.ReplaceAll(string(text), h.dir+"/", "DIR/")
}

func TestASettingIsReadAndWrittenWhereTheUnitTakesItFrom(t *testing.T) {
	const stale = "ETCD_DATA_DIR=/stale\nETCD_NAME=stale\n"
	for name, c := range map[string]struct {
		files         map[string]string
		edited, after string
	}{
		"another environment file": {map[string]string{
			"etcd.service": "EnvironmentFile=DIR/own.env\nEnvironmentFile=-DIR/none.env\nExecStart=/bin/etcd",
			"own.env":      "ETCD_NAME=x\n  ETCD_NAME=old\nETCD_DATA_DIR=/d\n",
		}, "own.env", "ETCD_NAME=x\n  ETCD_NAME=new\nETCD_DATA_DIR=/d\n"},
		"a file that other units share": {map[string]string{
			"etcd.service": "EnvironmentFile=DIR/etcd.conf\nEnvironmentFile=DIR/proxy.env\nEnvironment=ETCD_NAME=old\n" +
				"ExecStart=/bin/etcd",
			"etcd.conf": "ETCD_DATA_DIR=/d\n", "proxy.env": "NO_PROXY=*\n",
		}, "etcd.conf", "ETCD_DATA_DIR=/d\nETCD_NAME=new\n"},
		"the unit's own environment": {map[string]string{
			"etcd.service": "Environment=ETCD_NAME=old\nEnvironment=ETCD_DATA_DIR=/d\nExecStart=/bin/etcd",
		}, "etcd.service.d/keelson.env", "ETCD_NAME=new\n"},
		"flags": {map[string]string{
			"etcd.service": "# --name=a\nExecStart=/bin/etcd -data-dir=/d \\\n  --name \\\n  old --name-of=b",
		}, "etcd.service", "# --name=a\nExecStart=/bin/etcd -data-dir=/d \\\n  --name \\\n  new --name-of=b"},
		"flags in quotes": {map[string]string{
			"etcd.service": `ExecStart=/bin/etcd "--name=old" --data-dir="/d"`,
		}, "etcd.service", `ExecStart=/bin/etcd "--name=new" --data-dir="/d"`},
		"flags in a variable": {map[string]string{
			"etcd.service": "EnvironmentFile=DIR/default\nExecStart=/bin/etcd $ARGS",
			"default":      "  # ARGS=--name=a\nARGS=\"--name=old --data-dir /d\"\n",
		}, "default", "  # ARGS=--name=a\nARGS=\"--name=new --data-dir /d\"\n"},
		"a configuration file": {map[string]string{
			"etcd.service": "EnvironmentFile=DIR/etcd.env\nExecStart=/bin/etcd --config-file DIR/etcd.yml",
			"etcd.yml":     "name: old  # mine\r\ndata-dir: /d\r\n",
		}, "etcd.yml", "name: new  # mine\r\ndata-dir: /d\r\n"},
	} {
		c.files["etcd.env"] = stale
		h := newHost(t, c.files)
		setup, err := h.Read(t.Context())
		if err != nil || setup.Settings[Name] != "old" || setup.Settings[DataDir] != "/d" {
			t.Errorf("%s: got %v, %v", name, setup.Settings, err)
		}
		for _, wantChange := range []bool{true, false} {
			if changed, err := h.WriteSettings(t.Context(), Settings{Name: "new"}); err != nil || changed != wantChange {
				t.Errorf("%s: got %v, %v", name, changed, err)
			}
		}
		if diff := cmp.Diff([]string{c.after, stale}, []string{h.text(c.edited), h.text("etcd.env")}); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAConfigurationFileHasTheNamesOfTheFlags(t *testing.T) {
	setup, err := newHost(t, map[string]string{
		"etcd.service": "Environment=ETCD_CONFIG_FILE=DIR/etcd.yml\nExecStart=/bin/etcd --name=ignored",
		"etcd.yml": "force-new-cluster: yes\ngrpc-keepalive-timeout: 5\nelection-timeout: 5\nwal-dir:\n" +
			"client-transport-security: {cert-file: /c, allowed-cn: [a, b]}\npeer-transport-security: {cert-file: /p}\n",
	}).Read(t.Context())
	want := Settings{
		ForceNewCluster: "true", "ETCD_GRPC_KEEPALIVE_TIMEOUT": "5ns", "ETCD_ELECTION_TIMEOUT": "5", CertFile: "/c",
		"ETCD_CLIENT_CERT_ALLOWED_CN": "a,b", PeerCertFile: "/p", DataDir: "/default.etcd",
	}
	if diff := cmp.Diff(want, setup.Settings); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestWhatCannotBeReadOrChangedIsRefusedByName(t *testing.T) {
	const usual = "EnvironmentFile=DIR/etcd.env\nExecStart=/bin/etcd"
	const pod = "spec: {containers: [{command: [etcd, --data-dir=/d], volumeMounts: [{name: a, mountPath: /d}]}]}"
	for want, files := range map[string]map[string]string{
		"has `export` before ETCD_DATA_DIR": {"etcd.service": usual, "etcd.env": "export ETCD_DATA_DIR=/d\n"},
		"has a byte order mark":             {"etcd.service": usual, "etcd.env": "\ufeffETCD_DATA_DIR=/d\nETCD_NAME=a\n"},
		"set role_start_command":            {"etcd.service": "ExecStart=/bin/sh -c etcd"},
		"in a way that we cannot change":    {"etcd.service": usual + " --${FLAG}=old", "etcd.env": "FLAG=name\n"},
		"missing or empty":                  {"etcd.service": usual + " --config-file=DIR/none.yml"},
		"has /jail for its root":            {"etcd.service": usual + "\nRootDirectory=/jail"},
		"which sets --data-dir": {
			"etcd.service": "EnvironmentFile=DIR/etcd.env\nExecStart=DIR/start", "etcd.env": "ETCD_DATA_DIR=/d\n",
			"start": "#!/bin/sh\n# ETCD_WAL_DIR=/w\nexec etcd \\\n  --data-dir /other",
		},
		"mounts no hostPath": {"manifests/store.yml": "metadata: {name: etcd}\n" + pod},
	} {
		h := newHost(t, files)
		_, err := h.WriteSettings(t.Context(), Settings{Name: "new"})
		if err == nil || !strings.Contains(err.Error(), want) || h.text("etcd.env") != files["etcd.env"] {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestWithAStartCommandOfTheUsersTheEnvironmentFileIsTheSource(t *testing.T) {
	h := newHost(t, map[string]string{"etcd.service": "ExecStart=/bin/sh -c etcd", "etcd.env": "ETCD_DATA_DIR=/d\n"})
	h.StartCommand = "systemctl start etcd.service"
	if setup, err := h.Read(t.Context()); err != nil || setup.Settings[DataDir] != "/d" {
		t.Errorf("got %v, %v", setup, err)
	}
	for text, want := range map[string]string{
		"ETCD_DATA_DIR=/d  # checked": "a comment or a variable", "ETCD_DATA_DIR=/d/$HOSTNAME": "a comment or a variable",
		"ETCD_DATA_DIR=/d\nexport ETCD_FORCE_NEW_CLUSTER=true": "`export`", "ETCD_NAME=a": "no absolute data directory",
	} {
		_ = os.WriteFile(h.EnvFile, []byte(text), 0o600)
		if _, err := h.Read(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAPodsDataIsWhereItsVolumeIs(t *testing.T) {
	setup, err := newHost(t, map[string]string{"manifests/etcd.yaml": `spec:
  containers:
  - command: [etcd, --force-new-cluster]
    env: [{name: ETCD_DATA_DIR, value: /var/lib/etcd}]
    volumeMounts: [{name: data, mountPath: /var/lib/etcd}]
  volumes: [{name: data, hostPath: {path: /mnt/etcd}}]`}).Read(t.Context())
	if err != nil || !setup.InPod || setup.Settings[DataDir] != "/mnt/etcd" || !setup.Settings.ForcesNewCluster() {
		t.Errorf("got %v, %v", setup, err)
	}
}

func TestAScriptThatGetsNoSettingsIsNeverTakenForABlankHost(t *testing.T) {
	files := map[string]string{"etcd.service": "ExecStart=DIR/start.sh", "start.sh": "#!/bin/sh\n"}
	if _, err := newHost(t, files).Read(t.Context()); err == nil || !strings.Contains(err.Error(), "runs the script") {
		t.Errorf("got %v", err)
	}
	files["etcd.env"] = "ETCD_DATA_DIR=/d\n"
	if setup, err := newHost(t, files).Read(t.Context()); err != nil || setup.Settings[DataDir] != "/d" {
		t.Errorf("got %v, %v", setup, err)
	}
}

func TestAPackagesOwnVariablesMakeNoMember(t *testing.T) {
	h := newHost(t, map[string]string{
		"etcd.service": "Environment=ETCD_DATA_DIR=DIR/data\nEnvironmentFile=-DIR/etcd\nEnvironmentFile=DIR/proxy.env\n" +
			"ExecStart=/bin/etcd",
		"proxy.env": "NO_PROXY=*\n",
	})
	if setup, err := h.Read(t.Context()); err != nil || setup.Settings != nil {
		t.Errorf("got %v, %v", setup, err)
	}
	_, err := h.WriteSettings(t.Context(), Settings{PeerURLs: "https://a:2380"})
	if got := h.text("etcd") + h.text("proxy.env"); err != nil || got != PeerURLs+"=https://a:2380\nNO_PROXY=*\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAUnitsDataIsWhereItsBindIs(t *testing.T) {
	for bind, want := range map[string]string{"/mnt:/var/lib": "/mnt/etcd", "-DIR/none:/var/lib": "/var/lib/etcd"} {
		setup, err := newHost(t, map[string]string{
			"etcd.service": "ExecStart=/bin/etcd --data-dir=/var/lib/etcd\nBindPaths=" + bind,
		}).Read(t.Context())
		if err != nil || setup.Settings[DataDir] != want {
			t.Errorf("%s: got %v, %v", bind, setup, err)
		}
	}
}

func TestAJobThatOnlyAsksTakesTheEnvironmentOfAUnitThatRunsAShell(t *testing.T) {
	h := newHost(t, map[string]string{
		"etcd.service": "EnvironmentFile=DIR/own\nExecStart=/bin/sh -c etcd", "own": ClientURLs + "=https://a:2379\n",
	})
	h.Prefix = ""
	if setup, err := h.Read(t.Context()); err != nil || setup.Settings[ClientURLs] != "https://a:2379" {
		t.Errorf("got %v, %v", setup, err)
	}
}
