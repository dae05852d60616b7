package join

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson/internal/system/kubeadm"
)

type folder struct {
	*testing.T
	kubeadm.Layout
}

func (f folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f folder) paths(names string) []string {
	var paths []string
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, filepath.Join(f.KubernetesDir, name))
	}
	return paths
}

func (f folder) put(names, content string) {
	for _, path := range f.paths(names) {
		f.must(os.WriteFile(path, []byte(content), 0o600))
	}
}

func (f folder) reopen() *journal {
	j, err := readJournal(f.Layout)
	f.must(err)
	return j
}

func (f folder) wantLeftovers(names string) {
	f.Helper()
	if diff := cmp.Diff(f.paths(names), f.reopen().leftovers()); diff != "" {
		f.Error(diff)
	}
}

func TestOnlyWhatKubeadmMadeAndNobodyChangedIsLeftOver(t *testing.T) {
	f := folder{t, kubeadm.Layout{KubernetesDir: t.TempDir()}}
	f.put("before", "theirs")
	j := f.reopen()
	f.must(j.begin(f.paths("before a b edited after")))
	f.put("a b edited unlisted", "kubeadm's")
	f.must(j.end())
	f.put("edited after", "theirs")
	f.wantLeftovers("a b")

	f.must(os.Remove(f.paths("a")[0])) // and the cleaning is killed
	f.wantLeftovers("b")
}

func TestAfterAKillOnlyEmptyFilesAreLeftOver(t *testing.T) {
	f := folder{t, kubeadm.Layout{KubernetesDir: t.TempDir()}}
	f.put("theirs.key", "waits for its certificate")
	expected := f.paths("theirs.key theirs.crt whole.key whole.crt lone.key lone.crt half.key half.crt empty.conf")
	f.must(f.reopen().begin(expected))
	f.put("whole.key whole.crt lone.key half.key", "text")
	f.put("half.crt empty.conf", "")
	f.wantLeftovers("half.crt empty.conf")
	if diff := cmp.Diff(f.paths("lone.key half.key"), f.reopen().loneKeys()); diff != "" {
		f.Error(diff)
	}
}

func TestRedactHidesAnEarlierRunsSecrets(t *testing.T) {
	text := "token: Bad!\ntlsBootstrapToken: 'x'\n# was abcdef.0123456789abcdef\ncertificateKey:\n  " +
		strings.Repeat("0a", 32) + "\nclient-key-data: eA==\nname: n\n"
	want := "token: ********\ntlsBootstrapToken: ********\n# was ********\n" +
		"certificateKey:\n********\nclient-key-data: ********\nname: n\n"
	if diff := cmp.Diff(want, redact([]byte(text))); diff != "" {
		t.Error(diff)
	}
}
