package parallel

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
)

func TestSharesCoverEachNumberOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	for _, n := range []int{0, 1, 8, 9, 100} {
		for _, least := range []int{1, 3, 1000} {
			visits := make([]int, n)
			err := Shares(n, least, func(lo, hi int) error {
				for i := range visits[lo:hi] {
					visits[lo+i]++
				}
				return nil
			})
			if err != nil || !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
				t.Errorf("%d in shares of %d: visits %v, error %v", n, least, visits, err)
			}
		}
	}
}

func TestEachReportsTheEarliestFailure(t *testing.T) {
	err := Each(20, func(i int) error {
		if i < 5 {
			return nil
		}
		return fmt.Errorf("job %d", i)
	})
	if err == nil || err.Error() != "job 5" {
		t.Errorf("got %v", err)
	}
}
