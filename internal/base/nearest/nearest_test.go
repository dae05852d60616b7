package nearest

import (
	"slices"
	"testing"
)

func TestTheNearestComeFirstAndOnce(t *testing.T) {
	got := Names("imgae", []string{"command", "name", "image", "image", "imagePullPolicy"}, 2)
	if want := []string{"image", "name"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := Names("image", nil, 3); len(got) > 0 {
		t.Errorf("got %q from no candidates", got)
	}
}
