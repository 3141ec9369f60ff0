package evolve

import (
	"cmp"
	"slices"
)

// rank is a candidate's score and its slot. The survivors have the first slots, and the mutants follow.
type rank struct {
	score int64
	slot  int
}

// compare lets the later slot win a tie, so that a mutant which is as good as its parent replaces it.
func (a rank) compare(b rank) int { return cmp.Or(cmp.Compare(a.score, b.score), a.slot-b.slot) }

// selection picks survivors.
type selection struct {
	keepClones bool
	// These keep their memory from one epoch to the next.
	ranking, clones []rank
}

// best returns as many candidates as there are survivors, in rising order. The next call overwrites them.
// The scores of the survivors must be in rising order too.
func (s *selection) best(survivors, mutants []int64) []rank {
	kept, floor := len(survivors), survivors[0]
	s.ranking = s.ranking[:0]
	for i, score := range survivors {
		s.ranking = append(s.ranking, rank{score, i})
		if i > 0 && score == survivors[i-1] && !s.keepClones {
			floor = 0 // any new score would take the place of this clone
		}
	}
	for m, score := range mutants {
		if score >= floor {
			s.ranking = append(s.ranking, rank{score, kept + m})
		}
	}
	slices.SortFunc(s.ranking, rank.compare)
	if !s.keepClones {
		s.dropClones(kept)
	}
	return s.ranking[len(s.ranking)-kept:]
}

// dropClones removes each candidate that ties with the next, but leaves the best of them if fewer than so many would remain.
func (s *selection) dropClones(least int) {
	distinct := s.ranking[:0]
	s.clones = s.clones[:0]
	for i, r := range s.ranking {
		if i+1 < len(s.ranking) && s.ranking[i+1].score == r.score {
			s.clones = append(s.clones, r)
		} else {
			distinct = append(distinct, r)
		}
	}
	if s.ranking = distinct; len(distinct) < least {
		s.ranking = append(s.ranking, s.clones[len(s.clones)-(least-len(distinct)):]...)
		slices.SortFunc(s.ranking, rank.compare)
	}
}
