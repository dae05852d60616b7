package etcd

import "testing"

func TestOnlyTheVersionsThatLoseAPromotionHaveACaveat(t *testing.T) {
	for version, want := range map[string]bool{
		"3.4.16": false, "3.5.0": false, "3.5.1": true, "3.5.19": true, "3.5.20": false, "3.6.5": false, "": false,
	} {
		if got := PromotionCaveat(version); (got != "") != want {
			t.Errorf("%s: got %q", version, got)
		}
	}
}
