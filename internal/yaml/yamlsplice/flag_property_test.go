package yamlsplice_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"keelson/internal/yaml/yamldoc"
	"keelson/internal/yaml/yamledit"
	"keelson/internal/yaml/yamlpath"
)

// flagsOf reads a command as a program would, and not as the editor does.
func flagsOf(t *testing.T, text string) map[string][]string {
	var loaded struct{ Command []string }
	if err := yaml.Unmarshal([]byte(text), &loaded); err != nil || loaded.Command[0] != "app" {
		t.Fatalf("%v in\n%s", err, text)
	}
	flags := map[string][]string{}
	for words := loaded.Command[1:]; len(words) > 0; words = words[1:] {
		name, value, hasValue := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
		if !hasValue && len(words) > 1 && !strings.HasPrefix(words[1], "-") {
			value, words = words[1], words[1:]
		} else if !hasValue {
			value = "true"
		}
		flags[name] = append(flags[name], value)
	}
	return flags
}

// TestRandomFlags sets or removes one flag of a command whose flags have every spelling. The program must then see
// those values and its other flags as they were, and the same edit again must change nothing.
func TestRandomFlags(t *testing.T) {
	names, values := []string{"v", "region", "region-id", "tls"}, []string{"a", "1.10", "a: b", "-1", "x=y", "", "true"}
	for seed := range *seeds / 3 {
		random := rand.New(rand.NewPCG(seed, 2))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		words := []string{"app"}
		for range random.IntN(6) {
			flag, value := pick("-", "--")+pick(names...), pick(values[:3]...)
			words = append(words, pick(flag, strconv.Quote(flag+"="+value), flag+", "+strconv.Quote(value)))
		}
		text := "command: [" + strings.Join(words, ", ") + "] # stays\n"
		if random.IntN(2) == 0 {
			text = "command: # stays\n- " + strings.ReplaceAll(strings.Join(words, ", "), ", ", "\n- ") + "\n"
		}
		name, want := pick(names...), flagsOf(t, text)
		flag, _ := yamledit.NewFlag(name)
		edit := yamledit.Edit{
			Action: yamledit.SetFlag, Path: yamlpath.Path{{Key: "command"}}, Flag: flag, OnlyExisting: random.IntN(4) == 0,
		}
		isSet := !edit.OnlyExisting || want[name] != nil
		delete(want, name)
		for range random.IntN(4) {
			value := pick(values...)
			if flag.Values = append(flag.Values, yamledit.FlagValue{Text: value, IsBool: value == "true"}); isSet {
				want[name] = append(want[name], value)
			}
		}
		got, err := edited(text, edit)
		again, _ := edited(got, edit)
		if err != nil || again != got || !strings.Contains(got, "# stays") {
			t.Fatalf("seed %d: %v\n%s\n--- gave\n%s\n--- and then\n%s", seed, err, text, got, again)
		} else if diff := cmp.Diff(want, flagsOf(t, got)); diff != "" {
			t.Fatalf("seed %d: %s\n%s\n--- gave\n%s", seed, diff, text, got)
		}
	}
}

// TestRandomEditsOfOnlyWhatExists wants no edit at a path that leads nowhere, and the usual one anywhere else.
func TestRandomEditsOfOnlyWhatExists(t *testing.T) {
	for seed := range *seeds / 3 {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 3)), step: 2}
		root, text, _ := g.document()
		edit, _ := g.edit(root)
		file, _ := yamldoc.Parse(text)
		old, unreadable := yamledit.Get(file.Documents[0], edit.Path)
		want, refusal := edited(text, edit)
		if unreadable != nil || edit.Path.HasEvery() || old != nil && refusal != nil {
			continue
		} else if old == nil {
			want = text
		}
		edit.OnlyExisting = true
		if got, err := edited(text, edit); err != nil || got != want {
			t.Fatalf("seed %d: at %s, %v\n%s\n--- gave\n%s", seed, edit.Path, err, text, got)
		}
	}
}
