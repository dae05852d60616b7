// Package parallel does the same work for many items at once.
package parallel

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

// Map spreads work over every core. It returns each item's result, in order, and the first item's error that there is.
// Every item is tried. A panic reaches the caller, where it can become a readable failure.
func Map[In, Out any](items []In, work func(In) (Out, error)) ([]Out, error) {
	results, failures := make([]Out, len(items)), make([]error, len(items))
	var next atomic.Int64
	var panicked atomic.Pointer[any]
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(items)) {
		workers.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					panicked.Store(&cause)
				}
			}()
			for i := next.Add(1) - 1; i < int64(len(items)); i = next.Add(1) - 1 {
				results[i], failures[i] = work(items[i])
			}
		})
	}
	workers.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
	return results, cmp.Or(failures...)
}

// Ask puts a question to all items at once, so that those which are silent are waited for together.
// It returns their answers in order.
func Ask[In, Out any](items []In, question func(In) Out) []Out {
	answers := make([]Out, len(items))
	var asking sync.WaitGroup
	for i, item := range items {
		asking.Go(func() { answers[i] = question(item) })
	}
	asking.Wait()
	return answers
}
