package tune

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stencilc/stencilc/internal/snapshot"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
	"github.com/stencilc/stencilc/tune/search"
)

// insight is what lowering a schedule tells, at a small part of the cost of a trial.
type insight struct {
	// code is the same for schedules whose plans are, as far as that matters to the call. It is empty for one
	// that the compiler refuses.
	code string
	// effect is the printed schedule, which is the same for plans that differ only for other arguments.
	effect string
	// seconds is the model's, or zero if it has none, and price is the plan's own.
	seconds, price float64
}

// survey is the space of a session, and what is known of its points before any timing.
type survey struct {
	*session
	dimensions schedule.Space
	space      *search.Space
	// swept is the model's seconds for one step at a time, which prices are shares of.
	swept float64

	lock     sync.Mutex
	insights map[search.Point]insight
}

func (t *Tuner) lower(spec string) (plan *loop.Plan, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	o := t.lowering
	o.Spec = spec
	return schedule.Lower(t.Kernel, o)
}

func codeOf(funcs []*loop.Func) string {
	encoded, _ := snapshot.Encode(funcs)
	return store.Digest(string(encoded))
}

// mainKernels returns the GPU kernels that a call spends its time in, beside many for other sizes and for odd
// steps. It returns nil if the host's code matters too, as it does on a CPU and to the launches of reductions.
func mainKernels(p *model.Prediction) (kernels []*loop.Func) {
	const slight = 0.02
	for _, s := range p.Sweeps {
		if s.Seconds < slight*p.Seconds {
			continue
		}
		if s.Launch == nil || slices.ContainsFunc(s.PointExprs(), hasReduction) {
			return nil
		}
		kernels = append(kernels, s.Code.Func)
	}
	return kernels
}

func hasReduction(e *ir.Expr) bool {
	return ir.Contains(e, ir.IsReduction)
}

// newSurvey lays out the space, without the keys that are fixed or make no difference.
func (s *session) newSurvey() (*survey, error) {
	plan, err := s.lower(s.Fixed)
	if err != nil {
		return nil, err
	}
	v, fixed := &survey{session: s}, schedule.Split(s.Fixed)
	v.lay(slices.DeleteFunc(schedule.NewSpace(plan, s.leaf), func(d schedule.Dimension) bool {
		return slices.ContainsFunc(fixed, func(f schedule.Setting) bool { return f.Key == d.Key })
	}))
	for i, idle := range v.idle() {
		v.space.Params[i].Pinned = idle
	}
	v.swept = v.inspect(search.Point(v.dimensions.Nearest("depth=1"))).seconds
	return v, nil
}

func (v *survey) lay(dimensions schedule.Space) {
	v.dimensions, v.space, v.insights = dimensions, &search.Space{}, map[search.Point]insight{}
	var start []byte
	for _, d := range dimensions {
		param := search.Param{Values: d.Numbers}
		if d.Numbers == nil {
			param = search.Param{Values: make([]float64, len(d.Options)), Unordered: true}
		}
		param.Seldom = d.Seldom
		v.space.Params, start = append(v.space.Params, param), append(start, byte(d.Open))
	}
	if v.space.Start = search.Point(start); v.drifts() {
		v.space.Noise = 0.03
	}
}

// idle reports for each dimension whether it changes nothing, neither at the start nor with time blocking.
func (v *survey) idle() []bool {
	idle := slices.Repeat([]bool{true}, len(v.dimensions))
	for _, base := range []search.Point{v.space.Start, v.blocked()} {
		own := v.inspect(base).code
		inParallel(len(idle), v.Jobs, func(i, _ int) {
			options := len(v.dimensions[i].Options)
			for _, option := range []int{0, min(1, options-1), options / 2, options - 1} {
				if idle[i] {
					code := v.inspect(base.With(i, option)).code
					idle[i] = code == "" || code == own
				}
			}
		})
	}
	return idle
}

// blocked is the start with time blocking turned on, which brings many keys to life.
func (v *survey) blocked() search.Point { return search.Point(v.dimensions.Nearest("depth=2")) }

func (v *survey) spec(p search.Point) string {
	spec := v.dimensions.Spec([]byte(p))
	if fixed := strings.ToLower(strings.ReplaceAll(v.Fixed, " ", "")); len(schedule.Split(fixed)) > 0 {
		return strings.TrimSuffix(fixed+","+spec, ","+schedule.Default)
	}
	return spec
}

func (v *survey) inspect(p search.Point) insight {
	v.lock.Lock()
	known, ok := v.insights[p]
	v.lock.Unlock()
	if ok {
		return known
	}
	if plan, err := v.lower(v.spec(p)); err == nil {
		known = v.examine(plan)
	}
	v.lock.Lock()
	defer v.lock.Unlock()
	v.insights[p] = known
	return known
}

func (v *survey) examine(plan *loop.Plan) insight {
	in := insight{code: codeOf(plan.Funcs), effect: schedule.Spell(plan, v.leaf)}
	if plan.Price != nil {
		price, _ := ir.Eval(plan.Price, v.leaf)
		in.price = price.Re
	}
	if prediction, err := model.Predict(plan, model.Options{Machine: v.machine, Values: v.layout.Values, Cores: v.info.Threads}); err == nil {
		if kernels := mainKernels(prediction); kernels != nil {
			in.code = store.Digest(codeOf(kernels), in.price)
		}
		in.seconds = prediction.Seconds
	}
	return in
}

// expected is the best guess at a schedule's seconds. A GPU's compiler knows what a tile costs in registers,
// and the model does not.
func (v *survey) expected(in insight) float64 {
	if in.price > 0 && in.price != 1 && v.swept > 0 {
		return in.price * v.swept
	}
	return in.seconds
}

// predictions has the model price the start's neighbours and some other points, unless the time is up. It
// returns nil if the model cannot price the start.
func (v *survey) predictions(ctx context.Context, limit time.Duration) map[search.Point]float64 {
	trials := min(cmp.Or(v.Budget.Trials, 32), 32)
	random, points, start := rand.New(rand.NewPCG(v.Seed, 1)), slices.Collect(v.space.Neighbours(v.space.Start)), time.Now()
	random.Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	points = points[:min(len(points), 3*trials)]
	for range trials / 2 {
		points = append(points, v.space.Draw(random))
	}
	inParallel(len(points), v.Jobs, func(i, _ int) {
		if ctx.Err() == nil && time.Since(start) < limit {
			v.inspect(points[i])
		}
	})
	if v.insights[v.space.Start].seconds <= 0 {
		return nil
	}
	seconds := map[search.Point]float64{}
	for p, known := range v.insights {
		if known.seconds > 0 && v.space.Holds(p) {
			seconds[p] = v.expected(known)
		}
	}
	return seconds
}
