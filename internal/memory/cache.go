package memory

import "sync"

// A cache holds a few values that can be made again. The zero value is empty, and it is safe for concurrent use.
type cache[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

// get returns the zero value for a key that is not there.
func (c *cache[K, V]) get(key K) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values[key]
}

func (c *cache[K, V]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values = nil
}

// put makes room, if there are so many values already, by dropping any one.
func (c *cache[K, V]) put(key K, value V, most int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.values == nil {
		c.values = map[K]V{}
	}
	delete(c.values, key)
	for other := range c.values {
		if len(c.values) >= most {
			delete(c.values, other)
		}
	}
	c.values[key] = value
}
