package schedule

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Spell writes the choices of a plan that hold for one call, in a form that can be passed back. Leaf gives
// the call's arguments and what the device reports.
func Spell(plan *loop.Plan, leaf func(*ir.Expr) (ir.Value, error)) string {
	var settings []string
	for _, choice := range plan.Choices {
		if applies, err := ir.Eval(ir.All(choice.When), leaf); err != nil || applies.Int == 0 {
			continue
		}
		// A choice that depends on more than the arguments is left out, to be made the same way again.
		if setting, err := spell(choice, leaf); err == nil {
			settings = append(settings, setting)
		}
	}
	return cmp.Or(strings.Join(settings, ","), Default)
}

func spell(choice loop.Choice, leaf func(*ir.Expr) (ir.Value, error)) (string, error) {
	var numbers []string
	for _, e := range choice.Values {
		value, err := ir.Eval(e, leaf)
		if err != nil {
			return "", err
		}
		numbers = append(numbers, strconv.FormatInt(value.Int, 10))
	}
	return strings.TrimSuffix(choice.Key+"="+choice.Word+strings.Join(numbers, "x"), "="), nil
}

// keepUnreported adds the settings of spec that lowering has not reported to the plan's choices, so that
// a printed schedule gives the same plan again.
func keepUnreported(plan *loop.Plan, spec string) {
	unreported := slices.DeleteFunc(Split(spec), func(s Setting) bool {
		return slices.ContainsFunc(plan.Choices, func(c loop.Choice) bool { return c.Key == s.Key })
	})
	for setting := range strings.SplitSeq(Join(unreported), ",") {
		if key, word, ok := strings.Cut(setting, "="); ok {
			plan.Choices = append(plan.Choices, loop.Choice{Key: key, Word: word})
		}
	}
}
