// Package table lays rows out for Ansible's debug task, which prints a list as one line for each item.
package table

import (
	"strings"
	"text/tabwriter"
)

// Lines aligns the rows' columns.
func Lines(rows [][]string) []string {
	var text strings.Builder
	writer := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = writer.Write([]byte(strings.Join(row, "\t") + "\n")) // a Builder cannot fail
	}
	_ = writer.Flush()
	var lines []string
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}
