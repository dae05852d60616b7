// Package parallel spreads work over every core.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map returns work's result for each item, in order, and the first item's error that there is.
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
	for _, err := range failures {
		if err != nil {
			return results, err
		}
	}
	return results, nil
}
