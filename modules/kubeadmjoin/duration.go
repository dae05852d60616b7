package kubeadmjoin

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// duration is a number of seconds, or text such as 5m0s.
type duration time.Duration

func (d *duration) UnmarshalJSON(raw []byte) error {
	text := strings.Trim(string(raw), `"`)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%.40s is not a duration: give a number of seconds, or text such as 5m0s", raw)
	}
	*d = duration(parsed)
	return nil
}

func (d duration) value() time.Duration { return time.Duration(d) }

// limit is a duration that is more than zero.
type limit struct{ duration }

func (l *limit) UnmarshalJSON(raw []byte) error {
	if err := l.duration.UnmarshalJSON(raw); err != nil || l.duration > 0 {
		return err
	}
	return errors.New("it must be more than zero")
}
