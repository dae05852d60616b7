package lazy

import "testing"

func TestAPatternIsCompiledOnceAndOnlyWhenItIsUsed(t *testing.T) {
	Regexp("(") // compiling this would panic
	digits := Regexp(`^\d+$`)
	if first := digits(); first != digits() || !first.MatchString("12") {
		t.Error("want one compiled pattern, which matches")
	}
}
