package yedit

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"
)

// BenchmarkEdits reports each time as a ratio, of one edit to a parse, of a hundred edits to one,
// and of a hundred edits within a string to the same in a file.
func BenchmarkEdits(b *testing.B) {
	for _, megabytes := range []int{1, 10} {
		var text strings.Builder
		for i := 0; text.Len() < megabytes<<20; i++ {
			fmt.Fprintf(&text, "app%d:\n  # A comment.\n  image: app:%[1]d\n  replicas: 1\n", i)
			text.WriteString("  ports:\n    - {name: 'web', port: 80}\n")
		}
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			var parse, one, hundred time.Duration
			for b.Loop() {
				start := time.Now()
				if err := yaml.Unmarshal([]byte(text.String()), new(yaml.Node)); err != nil {
					b.Fatal(err)
				}
				parse += time.Since(start)
				one += timeEdits(b, text.String(), "", 1)
				hundred += timeEdits(b, text.String(), "", 100)
			}
			b.ReportMetric(float64(one)/float64(parse), "edit/parse")
			b.ReportMetric(float64(hundred)/float64(one), "hundred/edit")
		})
	}
	b.Run("within", func(b *testing.B) {
		var text strings.Builder
		for i := range 10_000 {
			fmt.Fprintf(&text, "  app%d: {replicas: 1}\n", i)
		}
		var direct, within time.Duration
		for b.Loop() {
			direct += timeEdits(b, text.String(), "", 100)
			within += timeEdits(b, "text: |\n"+text.String(), "text", 100)
		}
		b.ReportMetric(float64(within)/float64(direct), "within/direct")
	})
}

func timeEdits(b *testing.B, text, within string, count int) time.Duration {
	a := &args{Src: "f.yml", State: "present", Separator: "."}
	a.Within = within
	for i := range count {
		edit := target{Key: fmt.Sprintf("app%d.replicas", i*100), Value: json.RawMessage("2")}
		a.Edits = append(a.Edits, editArgs{target: edit})
	}
	start := time.Now()
	steps, err := a.steps()
	if err == nil {
		_, err = makePlan(a, steps, text)
	}
	if err != nil {
		b.Fatal(err)
	}
	return time.Since(start)
}
