package ansible

import (
	"encoding/json"
	"testing"
	"time"
)

func TestALimitIsSecondsOrTextAndMoreThanZero(t *testing.T) {
	for text, want := range map[string]time.Duration{
		`90`: 90 * time.Second, `"90"`: 90 * time.Second, `"5m0s"`: 5 * time.Minute, `0`: 0, `-1`: 0, `"soon"`: 0,
	} {
		var got Limit
		if err := json.Unmarshal([]byte(text), &got); got.Value() != want || (err == nil) != (want > 0) {
			t.Errorf("%s gave %v, %v", text, got.Value(), err)
		}
	}
}
