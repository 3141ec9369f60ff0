package machines

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
)

// Limits that are far above any real machine, and keep a model's loops and tables small.
const (
	minClock      = 1e6
	maxLevels     = 16
	maxCores      = 1 << 16
	maxCacheLines = 1 << 25
	maxLineSize   = 1 << 16
)

// validate refuses values that are present and wrong. Absent ones are left to [Machine.Require].
func (m *Machine) validate() error {
	if m.Clock == 0 && m.Levels == nil && m.unfilled == nil {
		return errors.New("this is not a machine file: it has neither clock nor memory hierarchy")
	}
	if key, ok := badNumber(reflect.ValueOf(m)); ok {
		return fmt.Errorf("%q must be a finite number that is not negative", key)
	}
	if max(m.Sockets, m.CoresPerSocket, m.CoresPerDomain) > maxCores || m.Cores() > maxCores || len(m.Levels) > maxLevels {
		return fmt.Errorf("a machine has at most %d cores and %d levels of memory", maxCores, maxLevels)
	}
	if 0 < m.Clock && m.Clock < minClock {
		return fmt.Errorf("\"clock\" is %v; give its unit, as in 2.5 GHz", m.Clock)
	}
	if m.LineSize > maxLineSize {
		return fmt.Errorf("\"cacheline size\" is at most %v", Bytes(maxLineSize))
	}
	if slices.ContainsFunc(m.Levels, func(l *Level) bool { return l == nil || l.Name == "" }) {
		return errors.New("each entry of \"memory hierarchy\" needs a name, as in \"level: L1\"")
	}
	for i, level := range m.Levels {
		if err := m.validateLevel(i); err != nil {
			return fmt.Errorf("level %s of \"memory hierarchy\" %w", level.Name, err)
		}
	}
	if o := m.Overlap; o != nil && (o.Power < 1 || min(o.Crowding.One, o.Crowding.All, o.Loads, o.Transfers) == 0) {
		return errors.New("\"overlap\" needs all the keys that a probe writes, and a power of 1 or more")
	}
	for _, curve := range m.Benchmarks.Curves {
		for kernel, rates := range curve.Results {
			if len(rates) != len(curve.Sizes) || slices.Contains(rates, 0) || !slices.IsSorted(curve.Sizes) {
				return fmt.Errorf("the curve of %s on %d cores needs rising sizes, and a bandwidth for each", kernel, curve.Cores)
			}
		}
	}
	return nil
}

func (m *Machine) validateLevel(i int) error {
	level, cache := m.Levels[i], &m.Levels[i].Cache
	if m.Level(level.Name) != level {
		return errors.New("is listed twice")
	}
	if cache.LineSize == 0 && cache.Sets > 0 && m.Filled(&cache.LineSize) == nil {
		cache.LineSize = m.LineSize
	}
	if float64(cache.Sets)*float64(cache.Ways) > maxCacheLines || cache.LineSize > maxLineSize {
		return fmt.Errorf("has more than %d lines, or lines longer than %v", maxCacheLines, Bytes(maxLineSize))
	}
	cache.Policy = strings.ToUpper(cache.Policy)
	if !slices.Contains([]string{"", "LRU", "FIFO", "MRU", "RR"}, cache.Policy) {
		return fmt.Errorf("has replacement_policy %.40q; the policies are LRU, FIFO, MRU and RR", cache.Policy)
	}
	for _, other := range []*string{&cache.LoadFrom, &cache.StoreTo, &cache.VictimsTo} {
		if *other == "None" || *other == m.Memory().Name {
			*other = ""
		}
		if *other != "" && !slices.Contains(m.Levels[i+1:], m.Level(*other)) {
			return fmt.Errorf("passes lines to %.40q, which is not a level after it", *other)
		}
	}
	return nil
}

// badNumber returns the key of a number under v that is negative or not finite.
func badNumber(v reflect.Value) (key string, found bool) {
	switch v.Kind() {
	case reflect.Int, reflect.Int64:
		return "", v.Int() < 0
	case reflect.Float64:
		return "", !(v.Float() >= 0) || math.IsInf(v.Float(), 1)
	case reflect.Pointer:
		return badNumber(v.Elem())
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			if key, found := badNumber(item); found {
				return key, true
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if key, found := badNumber(v.Field(i)); found {
				return strings.Trim(fieldKey(v.Type().Field(i))+"."+key, "."), true
			}
		}
	}
	return "", false
}
