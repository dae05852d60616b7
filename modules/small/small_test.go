package small

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestItLinksNoHTTPOrTLS(t *testing.T) {
	const format = `{{.ImportPath}} {{join .Imports " "}}`
	listed, err := exec.Command("go", "list", "-deps", "-f", format, "./keelson").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		words := strings.Fields(line)
		if slices.Contains(words[1:], "net/http") || slices.Contains(words[1:], "crypto/tls") {
			t.Errorf("%s brings HTTP or TLS into the small binary", words[0])
		}
	}
}
