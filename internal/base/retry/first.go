package retry

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// headStart is how long one candidate is tried alone. A silent address then delays the next by no more.
const headStart = 300 * time.Millisecond

// First returns the first success among the candidates, preferring the earlier ones.
//
// When all fail, a [Decisive] failure is the error. Otherwise the error holds every failure, and is transient
// if any of them is: one candidate's refusal is not final while another may yet succeed.
func First[T any](ctx context.Context, candidates []string, try func(context.Context, string) (T, error)) (T, error) {
	type outcome struct {
		index int
		value T
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome, len(candidates))
	failed := make(failures, len(candidates))
	for started, ended := 0, 0; ended < len(candidates); {
		var startNext <-chan time.Time
		if index := started; index < len(candidates) {
			go func() {
				value, err := try(ctx, candidates[index])
				outcomes <- outcome{index, value, err}
			}()
			started++
			startNext = time.After(headStart)
		}
		select {
		case <-startNext:
		case done := <-outcomes:
			if done.err == nil {
				return done.value, nil
			}
			failed[done.index] = done.err
			ended++
		}
	}
	var none T
	return none, failed.verdict()
}

// failures holds the error of every candidate.
type failures []error

func (f failures) Unwrap() []error { return f }

func (f failures) Error() string {
	var texts []string
	for _, err := range f {
		if !slices.Contains(texts, err.Error()) {
			texts = append(texts, err.Error())
		}
	}
	return strings.Join(texts, "; ")
}

func (f failures) verdict() error {
	if len(f) == 0 {
		return errors.New("there is no address to try")
	}
	if i := slices.IndexFunc(f, IsDecisive); i >= 0 {
		return f[i]
	}
	if slices.ContainsFunc(f, IsTransient) {
		return Transient(f)
	}
	return mark(f, final)
}
