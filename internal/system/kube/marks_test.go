package kube

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseTaint(t *testing.T) {
	for text, want := range map[string]string{
		"a.io/b=c:NoSchedule":                   "a.io/b=c:NoSchedule",
		"nvidia.com/gpu=:NoExecute":             "nvidia.com/gpu:NoExecute",
		"a:PreferNoSchedule":                    "a:PreferNoSchedule",
		"a=b":                                   "",
		"a=b:noschedule":                        "",
		"=b:NoSchedule":                         "",
		"A.io/b:NoSchedule":                     "",
		"a=b c:NoSchedule":                      "",
		strings.Repeat("a", 64) + ":NoSchedule": "",
	} {
		got, err := ParseTaint(text)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestAPatchAddsWhatIsMissingAndKeepsTheRest(t *testing.T) {
	theirs := Taint{Key: "t", Effect: "NoExecute", TimeAdded: "then"}
	same, old := Taint{Key: "same", Effect: "NoSchedule"}, Taint{Key: "t", Value: "old", Effect: "NoSchedule"}
	updated := Taint{Key: "t", Value: "new", Effect: "NoSchedule"}
	node := &Node{
		Metadata: Metadata{ResourceVersion: "7", Labels: map[string]string{"same": "", "zone": "old", "theirs": "x"}},
		Spec:     NodeSpec{Taints: []Taint{theirs, old, same}},
	}
	wanted := Marks{Labels: map[string]string{"same": "", "zone": "new", "empty": ""}, Taints: []Taint{same, updated}}

	missing := wanted.MissingFrom(node)

	described := []string{"label empty=", "label zone=new", "taint t=new:NoSchedule"}
	if diff := cmp.Diff(described, missing.Describe()); diff != "" {
		t.Error(diff)
	}
	want := NodePatch{
		Metadata: Metadata{ResourceVersion: "7", Labels: map[string]string{"zone": "new", "empty": ""}},
		Spec:     NodeSpec{Taints: []Taint{theirs, updated, same}},
	}
	if diff := cmp.Diff(want, missing.PatchFor(node)); diff != "" {
		t.Error(diff)
	}
	if !(Marks{Taints: []Taint{same}}).MissingFrom(node).IsEmpty() || wanted.MissingFrom(nil).IsEmpty() {
		t.Error("it is wrong about whether anything is missing")
	}
}
