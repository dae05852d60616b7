package operation

import "strings"

// Summary is the reply of a role's last operation: what changed, where and why, and what to do next.
type Summary struct {
	Lines     []string `json:"lines"`
	Statistic any      `json:"statistic"` // for the variable that is named after the role
}

// OnlyPredicted ends a summary that lists changes under --check.
const OnlyPredicted = "Nothing was changed. Next: run again without --check."

// Did returns the past tense of a verb, or under --check "would" and its plain form.
func (r *Run) Did(plain, past string) string {
	if r.Check {
		return "would " + plain
	}
	return past
}

// SumUp adds a line for the hosts that failed on the way, or could not be reached.
func SumUp(statistic any, lines, unfinished []string) Summary {
	if len(unfinished) > 0 {
		lines = append(lines, strings.Join(unfinished, ", ")+": not finished. Mend what is said above, and run again.")
	}
	return Summary{lines, statistic}
}
