package kubeadm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestKubeadmIsToldAllThatItWouldAskTheClusterFor(t *testing.T) {
	command := standIn(t, `[ "$1" != version ] || exec echo v1.30.2
		{ echo "$@"; cat /proc/self/fd/3; } >"$0.told"`)
	for version, c := range map[ConfigVersion]struct{ has, lacks string }{
		V1beta3: {"PublicKeysECDSA: true", "certificateValidityPeriod"},
		V1beta4: {"certificateValidityPeriod: 100h0m0s", "featureGates"},
	} {
		issue := Issue{Version: version, Dir: "/srv/pki", Algorithm: "ECDSA-P256", Validity: 100 * time.Hour}
		if err := command.Renew(t.Context(), "admin.conf", issue); err != nil {
			t.Fatal(err)
		}
		told, _ := os.ReadFile(filepath.Join(command.BinDir, "kubeadm.told"))
		for _, part := range []string{"certs renew admin.conf --config=", "v1.30.2", "/srv/pki", c.has} {
			if !strings.Contains(string(told), part) || strings.Contains(string(told), c.lacks) {
				t.Errorf("%s: want %q and no %q in:\n%s", version, part, c.lacks, told)
			}
		}
	}
}
