package service

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWhatSystemdShowsIsRead(t *testing.T) {
	got, err := parseShown("etcd", `
ExecStart={ path=/opt/my bin/etcd ; argv[]=etcd --name ${NAME} ; ignore_errors=no ; pid=0 }
Environment=A=1 "B=two \"words\""
EnvironmentFiles=/etc/etcd.env (ignore_errors=yes)
EnvironmentFile=/etc/more env (ignore_errors=no)
WorkingDirectory=!/var/lib
BindPaths=/mnt/my disk:/var/lib/etcd:rbind -/a:/b
BindReadOnlyPaths=
RootImage=
RootDirectory=/jail
LoadState=loaded
ActiveState=active
DropInPaths=/etc/a.conf /etc/b.conf
FragmentPath=/lib/etcd.service
UnitFileState=disabled
NeedDaemonReload=yes`)
	want := Unit{
		Name: "etcd", Files: []string{"/lib/etcd.service", "/etc/a.conf", "/etc/b.conf"},
		Commands:    [][]string{{"/opt/my bin/etcd", "--name", "${NAME}"}},
		Environment: map[string]string{"A": "1", "B": `two "words"`}, EnvFiles: []string{"/etc/etcd.env", "/etc/more env"},
		Dir: "/var/lib", IsOutdated: true, IsRunning: true,
		Binds: []Bind{{"/mnt/my disk", "/var/lib/etcd", false}, {"/a", "/b", true}}, Root: "/jail",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestOnlyAUnitThatIsNotFoundCountsAsMissing(t *testing.T) {
	for state, want := range map[string]string{"not-found": "no such", "masked": "unmask", "bad-setting": "status"} {
		_, err := parseShown("etcd", "LoadState="+state)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrNoUnit) != (state == "not-found") {
			t.Errorf("%s: got %v", state, err)
		}
	}
}
