package ansible

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration is a number of seconds, or text such as 5m0s.
type Duration time.Duration

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(raw []byte) error {
	text := strings.Trim(string(raw), `"`)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%.40s is not a duration: give a number of seconds, or text such as 5m0s", raw)
	}
	*d = Duration(parsed)
	return nil
}

// Value returns it as the standard library has it.
func (d Duration) Value() time.Duration { return time.Duration(d) }

// Limit is a [Duration] that is more than zero.
type Limit struct{ Duration }

// UnmarshalJSON implements json.Unmarshaler.
func (l *Limit) UnmarshalJSON(raw []byte) error {
	if err := l.Duration.UnmarshalJSON(raw); err != nil || l.Duration > 0 {
		return err
	}
	return errors.New("it must be more than zero")
}
