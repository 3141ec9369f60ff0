package tune

import (
	"slices"
	"strconv"
)

// fetches are the values of the key fetch, at the places that ISAAC's enum gives local, strided and contiguous.
var fetches = []string{"1", "2", "3"}

// ISAAC is the columns of ISAAC's files, as settings for a matrix product on a GPU. Two have no setting.
var ISAAC = Columns{
	{Name: "simd", Key: "width"},
	{Name: "ls0", Key: "items"}, {Name: "kL", Key: "slab"}, {Name: "ls1", Key: "items"},
	{Name: "mS", Key: "registers"}, {Name: "kS"}, {Name: "nS", Key: "registers"},
	{Name: "fetchA", Key: "fetch", Words: fetches}, {Name: "fetchB", Key: "fetch", Words: fetches},
	{Name: "lf0", Key: "load"}, {Name: "lf1"},
}

// complete fills in the numbers of an encoded row that ISAAC has and a schedule does not.
func (cs Columns) complete(row []string) {
	if cs.required() != len(ISAAC) {
		return
	}
	at := func(name string) int { return slices.IndexFunc(ISAAC, func(c Column) bool { return c.Name == name }) }
	number := func(name string) int {
		n, _ := strconv.Atoi(row[at(name)])
		return n
	}
	if row[at("kS")] = "1"; number("lf0") > 0 {
		row[at("lf1")] = strconv.Itoa(number("ls0") * number("ls1") / number("lf0"))
	}
}
