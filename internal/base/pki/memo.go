package pki

import "sync"

// memo remembers what a pure function returned. A plan meets each certificate once for every member that
// holds it, and parsing and verifying are most of its work. A process serves one task, so nothing is evicted.
type memo[Key comparable, Value any] struct{ values sync.Map }

func (m *memo[Key, Value]) get(key Key, compute func() Value) Value {
	if known, ok := m.values.Load(key); ok {
		return known.(Value)
	}
	known, _ := m.values.LoadOrStore(key, compute())
	return known.(Value)
}
