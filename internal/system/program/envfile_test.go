package program

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileIsReadAsSystemdReadsIt(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"A=1\r\nB=2\r\n":            {"A": "1", "B": "2"},
		"A=1\rB=2":                  {"A": "1", "B": "2"},
		"  A = caf\u00e9 \t\n":      {"A": "caf\u00e9"},
		"A=1\nA=2\n#A=3\n ;A=4\n":   {"A": "2"},
		`A="a \"b\"" 'c\d'`:         {"A": `a "b"c\d`},
		"A=one,\\\ntwo\n":           {"A": "one,two"},
		"A='one\nB=two'\n":          {"A": "one\nB=two"},
		"A=1 # no comment\n":        {"A": "1 # no comment"},
		"\ufeffA=1\nexport B=2\nC=": {"C": ""},
	} {
		if got := ParseEnvFile(text); !maps.Equal(got, want) {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestAnEditChangesOnlyTheValue(t *testing.T) {
	for _, c := range []struct{ before, value, after string }{
		{"# caf\xe9\r\n A = 1\r\nB=2\r\n", "3", "# caf\xe9\r\n A = 3\r\nB=2\r\n"},
		{"B=2\r\nC=3", "1", "B=2\r\nC=3\r\nA=1\r\n"},
		{"A='1'\n", "1", "A='1'\n"},
		{"A=1\nA=2,\\\n3\n", "4", "A=1\nA=4\n"},
		{"", "$x \"y\"\nB=1", "A=\"\\$x \\\"y\\\"\nB=1\"\n"},
	} {
		got := EditEnvFile(c.before, map[string]string{"A": c.value})
		if got != c.after || ParseEnvFile(got)["A"] != c.value {
			t.Errorf("%q gave %q", c.before, got)
		}
	}
}

func TestAFileThatEndsInsideALineIsLeftAlone(t *testing.T) {
	const text = "B=2\\\n"
	path := filepath.Join(t.TempDir(), "etcd.env")
	_ = os.WriteFile(path, []byte(text), 0o600)
	_, err := WriteEnvFile(path, map[string]string{"A": "1"})
	after, _ := os.ReadFile(path)
	if string(after) != text || !strings.Contains(err.Error(), "finish that line") {
		t.Errorf("%q, %v", after, err)
	}
}
