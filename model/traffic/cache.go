package traffic

import (
	"math/rand/v2"
	"slices"

	"github.com/stencilc/stencilc/machines"
)

// entry is a line's number plus one, shifted past a bit that marks it dirty. The zero entry is empty.
type entry uint64

const dirty entry = 1

func entryOf(line uint64) entry { return entry(line+1) << 1 }

// cache is one simulated level. A nil neighbour is memory.
type cache struct {
	machines.Cache
	// entries holds the ways of each set, the latest first.
	entries                      []entry
	empty                        int
	loadFrom, storeTo, victimsTo *cache
	memory                       *counts
	random                       *rand.Rand
	// refreshes says whether a load that hits makes its line the latest.
	refreshes bool
	counts
}

// counts is the lines that have been asked of a level, and handed to it.
type counts struct{ loads, stores int64 }

// newCaches builds the hierarchy of m as one of so many busy cores sees it.
func newCaches(m *machines.Machine, cores int, memory *counts) []*cache {
	var caches []*cache
	byName := map[string]*cache{}
	for _, level := range m.Caches() {
		c := &cache{Cache: Share(m, level, cores), memory: memory, random: rand.New(rand.NewPCG(1, 1))}
		c.Sets = max(c.Sets, 1)
		c.empty = c.Sets * c.Ways
		c.entries = make([]entry, c.empty)
		c.refreshes = c.Policy != "FIFO" && c.Policy != "RR"
		caches, byName[level.Name] = append(caches, c), c
	}
	// A level passes lines only outwards, so that no file can make them circle.
	for i, c := range caches {
		delete(byName, m.Levels[i].Name)
		c.loadFrom, c.storeTo, c.victimsTo = byName[c.LoadFrom], byName[c.StoreTo], byName[c.VictimsTo]
	}
	return caches
}

// Share is the part of a level's cache that falls to each of so many busy cores. Of a shared
// cache, they have together what a probe found that other tenants leave.
func Share(m *machines.Machine, level *machines.Level, cores int) machines.Cache {
	c := level.Cache
	if level.CoresPerGroup > 1 && 0 < level.Effective && level.Effective < c.Size() {
		c.Sets = int(float64(c.Sets) * float64(level.Effective) / float64(c.Size()))
	}
	c.Sets /= max(min(cores, level.CoresPerGroup, m.CoresPerDomain), 1)
	return c
}

// find returns the set in which a line belongs, and its way there or -1.
func (c *cache) find(e entry) (set []entry, way int) {
	line, sets := uint64(e>>1)-1, uint64(c.Sets)
	index := line & (sets - 1)
	if sets&(sets-1) != 0 {
		index = line % sets
	}
	set = c.entries[int(index)*c.Ways:][:c.Ways]
	for way, held := range set {
		if held&^dirty == e {
			return set, way
		}
	}
	return set, -1
}

// load brings in a line, and returns where it now is.
func (c *cache) load(e entry) *entry {
	c.loads++
	set, way := c.find(e)
	switch {
	case way < 0:
		c.fetch(e)
		return c.insert(set, e)
	case way > 0 && c.refreshes:
		return toFront(set, way, set[way])
	}
	return &set[way]
}

// fetch gets a missing line from the victim cache if it is there, and else from the next level.
func (c *cache) fetch(e entry) {
	from := c.loadFrom
	if c.victimsTo != nil && c.victimsTo != from {
		if _, way := c.victimsTo.find(e); way >= 0 {
			from = c.victimsTo
		}
	}
	if from == nil {
		c.memory.loads++
		return
	}
	from.load(e)
}

// store writes to a line. A store that hits does not refresh the line's age.
func (c *cache) store(e entry) {
	c.stores++
	var held *entry
	switch set, way := c.find(e); {
	case way >= 0:
		held = &set[way]
	case c.WriteAllocate:
		held = c.load(e)
	case c.WriteBack:
		held = c.insert(set, e)
	}
	if c.WriteBack {
		*held |= dirty
	} else {
		c.writeOut(e)
	}
}

func (c *cache) writeOut(e entry) {
	if c.storeTo == nil {
		c.memory.stores++
		return
	}
	c.storeTo.store(e)
}

// insert puts a line into its set, and passes on the one that it replaces.
func (c *cache) insert(set []entry, e entry) *entry {
	way := len(set) - 1
	if set[way] != 0 {
		switch c.Policy {
		case "MRU":
			way = 0
		case "RR":
			way = c.random.IntN(len(set))
		}
	}
	old := set[way]
	held := toFront(set, way, e)
	switch {
	case old == 0:
		c.empty--
	case old&dirty != 0:
		c.writeOut(old &^ dirty)
	case c.victimsTo != nil:
		c.victimsTo.stores++
		victims, _ := c.victimsTo.find(old)
		c.victimsTo.insert(victims, old)
	}
	return held
}

// toFront drops a way of a set, and makes e the latest.
func toFront(set []entry, way int, e entry) *entry {
	copy(set[1:way+1], set[:way])
	set[0] = e
	return &set[0]
}

func anyEmpty(caches []*cache) bool {
	return slices.ContainsFunc(caches, func(c *cache) bool { return c.empty > 0 })
}
