package nufft

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
)

// SurveyOptions are the choices of [Survey].
type SurveyOptions struct {
	// Options are those of each plan, apart from its coils.
	Options
	// Counts lists the numbers of coils.
	Counts []int
	// Compare also times each of [Forms], and checks each coil against a plan for one.
	Compare bool
	// Budget is roughly how long to time each transform.
	Budget time.Duration
	// Progress, if set, is told what starts, and the share of the work that is done.
	Progress func(activity string, done float64)
}

// Form is a way to transform many coils.
type Form struct {
	Name    string
	perCoil bool
	weights Weights
}

// Forms lists those that a survey compares. The first is the loop over coils.
func Forms() []Form {
	return []Form{{"loop", true, AutoWeights}, {string(PerAxis), false, PerAxis}, {string(Full), false, Full}}
}

// Timing is how a plan did. Its times are medians, with the data on the device.
type Timing struct {
	Plan Info `json:"plan"`
	// PlanSeconds is the time to plan once the kernels are in the cache.
	PlanSeconds        float64 `json:"plan_seconds"`
	ForwardSeconds     float64 `json:"forward_seconds"`
	AdjointSeconds     float64 `json:"adjoint_seconds"`
	SelfAdjointSeconds float64 `json:"selfadjoint_seconds"`
	// CoilDifference is the most that a result for any coil differs from that of a plan for one, in the relative L2 norm.
	CoilDifference *float64 `json:"coil_difference,omitempty"`
}

// Seconds lists the times of forward, adjoint and self-adjoint.
func (t *Timing) Seconds() []float64 {
	return []float64{t.ForwardSeconds, t.AdjointSeconds, t.SelfAdjointSeconds}
}

// FormTiming is how one of [Forms] did, or why it was skipped.
type FormTiming struct {
	Form    string `json:"form"`
	Skipped string `json:"skipped,omitempty"`
	*Timing
}

// SurveyRow is what a survey found for a number of coils, first of all with the plan that the options give.
type SurveyRow struct {
	Coils int `json:"coils"`
	Timing
	// The errors are relative L2 errors against direct sums, for a random subset of the results of all the coils.
	ForwardError float64      `json:"forward_error"`
	AdjointError float64      `json:"adjoint_error"`
	Forms        []FormTiming `json:"forms,omitempty"`
}

// Survey times the transforms of random data for several numbers of coils, and measures their errors.
// It fails if a coil's result is further from that of a plan for one than the two plans' errors allow.
func Survey[T Complex](ctx context.Context, device *stencilc.Device, shape []int, om []float64, o SurveyOptions) ([]SurveyRow, error) {
	if len(o.Counts) == 0 || slices.Min(o.Counts) < 1 || len(om) == 0 {
		return nil, errors.New("a survey needs points, and numbers of coils from 1 up")
	}
	o.Coils, o.CoilsLast = slices.Max(o.Counts), false
	if _, err := pose[T](device, shape, om, o.Options); err != nil {
		return nil, err
	}
	s := &survey[T]{SurveyOptions: o, kit: &kit[T]{device: device}, shape: shape, om: om}
	defer s.kit.close()
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}
	var rows []SurveyRow
	for i, coils := range o.Counts {
		if o.Progress != nil {
			o.Progress(fmt.Sprint("coils: ", coils), float64(i)/float64(len(o.Counts)))
		}
		row, err := s.row(ctx, coils)
		if err != nil {
			return nil, fmt.Errorf("for a coil count of %d: %w", coils, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

type survey[T Complex] struct {
	SurveyOptions
	kit   *kit[T]
	shape []int
	om    []float64
	// trials are forward, adjoint and self-adjoint.
	trials [3]trial[T]
	// results is room for those of any trial, and singleError the error of the plan for one coil.
	results     []T
	singleError float64
}

// trial is a transform, and its data for the most coils.
type trial[T Complex] struct {
	name  string
	apply func(p *Plan[T], ctx context.Context, src, dst *stencilc.Buffer[T]) error
	// from and to are the cells for each coil.
	from, to int
	// input is random, and single holds the results of a plan for one coil.
	input, single []T
	check         spotCheck[T]
}

func (s *survey[T]) prepare(ctx context.Context) error {
	pixels, points := arith.Product(s.shape), len(s.om)/len(s.shape)
	cells := s.Coils * (pixels + points + max(pixels, points))
	if s.Compare {
		cells += s.Coils * (2*pixels + points)
	}
	if bytes := int64(cells) * int64(precision.CellBytes[T]()); !pages.Room(bytes) {
		return fmt.Errorf("%w: the data of %d coils takes %.3g GB on the host", stencilc.ErrOutOfMemory, s.Coils, float64(bytes)/1e9)
	}
	images, samples := uniform[T](s.Coils*pixels), uniform[T](s.Coils*points)
	forward, adjoint := newSpotChecks(s.kit, s.shape, s.om)
	s.results = make([]T, s.Coils*max(pixels, points))
	s.trials = [...]trial[T]{
		{name: "forward", apply: (*Plan[T]).ForwardOn, from: pixels, to: points, input: images, check: forward},
		{name: "adjoint", apply: (*Plan[T]).AdjointOn, from: points, to: pixels, input: samples, check: adjoint},
		{name: "self-adjoint", apply: (*Plan[T]).SelfAdjointOn, from: pixels, to: pixels, input: images},
	}
	if s.Compare {
		s.kit.do(func() error { return s.transformSingly(ctx) })
	}
	return s.kit.err
}

func uniform[T Complex](n int) []T {
	cells, random := make([]T, n), rand.NewPCG(1, uint64(n))
	for i := range cells {
		bits := random.Uint64()
		cells[i] = T(complex(float64(int32(bits))/(1<<31), float64(int32(bits>>32))/(1<<31)))
	}
	return cells
}

func (s *survey[T]) transformSingly(ctx context.Context) error {
	o := s.Options
	o.Coils, o.Weights = 1, AutoWeights
	plan, err := New[T](ctx, s.kit.device, s.shape, s.om, o)
	if err != nil {
		return err
	}
	defer plan.Close()
	s.singleError = plan.Info().Error
	for i := range s.trials {
		t := &s.trials[i]
		t.single = make([]T, s.Coils*t.to)
		for coil := 0; coil < s.Coils && err == nil; coil++ {
			err = onDevice(ctx, s.kit.device, t.input[coil*t.from:][:t.from], t.single[coil*t.to:][:t.to],
				func(ctx context.Context, src, dst *stencilc.Buffer[T]) error { return t.apply(plan, ctx, src, dst) })
		}
	}
	return err
}

func (s *survey[T]) row(ctx context.Context, coils int) (SurveyRow, error) {
	o, row := s.Options, SurveyRow{Coils: coils}
	o.Coils = coils
	own, err := s.time(ctx, o, &row.ForwardError, &row.AdjointError)
	if err != nil {
		return row, err
	}
	if row.Timing = *own; !s.Compare {
		return row, nil
	}
	for _, form := range Forms() {
		found := FormTiming{Form: form.Name, Timing: own}
		isOwn := form.perCoil && coils == 1 && (s.Weights == "" || s.Weights == AutoWeights) || !s.PerCoil && form.weights == own.Plan.Weights
		if o.PerCoil, o.Weights = form.perCoil, form.weights; !isOwn {
			found.Timing, err = s.time(ctx, o)
		}
		if errors.Is(err, stencilc.ErrOutOfMemory) {
			found.Skipped, err = err.Error(), nil
		}
		if err != nil {
			return row, fmt.Errorf("form %s: %w", form.Name, err)
		}
		row.Forms = append(row.Forms, found)
	}
	return row, nil
}

// time plans twice, so that the second time leaves out the compiler. It sets errs to those of the first trials.
func (s *survey[T]) time(ctx context.Context, o Options, errs ...*float64) (*Timing, error) {
	plan, err := New[T](ctx, s.kit.device, s.shape, s.om, o)
	if err != nil {
		return nil, err
	}
	plan.Close()
	start := time.Now()
	if plan, err = New[T](ctx, s.kit.device, s.shape, s.om, o); err != nil {
		return nil, err
	}
	defer plan.Close()
	timing := &Timing{PlanSeconds: time.Since(start).Seconds()}
	for i, seconds := range []*float64{&timing.ForwardSeconds, &timing.AdjointSeconds, &timing.SelfAdjointSeconds} {
		t, k := &s.trials[i], &kit[T]{device: s.kit.device}
		src, dst, results := upload(k, t.input[:o.Coils*t.from], o.Coils*t.from), allocate[T](k, o.Coils*t.to), s.results[:o.Coils*t.to]
		k.do(func() (err error) {
			apply := func() error { return t.apply(plan, ctx, src, dst) }
			if err = apply(); err == nil { // the first run does not count
				*seconds, err = stats.MedianTime(3, s.Budget, apply)
			}
			return err
		})
		k.do(func() error { return dst.Read(results) })
		if i < len(errs) {
			k.do(func() (err error) {
				*errs[i], err = t.check.measure(ctx, src, results)
				return err
			})
		}
		if s.Compare {
			k.do(func() error { return t.compare(results, 2*(plan.Info().Error+s.singleError), timing) })
		}
		err := k.err
		if k.close(); err != nil {
			return nil, err
		}
	}
	timing.Plan = plan.Info()
	return timing, nil
}

// compare checks each coil's results, and keeps the greatest difference in timing.
func (t *trial[T]) compare(results []T, limit float64, timing *Timing) error {
	if timing.CoilDifference == nil {
		timing.CoilDifference = new(0.0)
	}
	energy := func(v complex128) float64 { return real(v)*real(v) + imag(v)*imag(v) }
	for coil := range len(results) / t.to {
		var misfit, length float64
		for i := coil * t.to; i < (coil+1)*t.to; i++ {
			misfit, length = misfit+energy(complex128(results[i]-t.single[i])), length+energy(complex128(t.single[i]))
		}
		// The norm of few results can be small by chance.
		difference := math.Sqrt(misfit / length)
		if !(difference <= limit*(1+100/float64(t.to))) {
			return fmt.Errorf("the %s transform of coil %d differs by %.1e from that of a plan for one coil, and their errors allow %.1e", t.name, coil, difference, limit)
		}
		*timing.CoilDifference = max(*timing.CoilDifference, difference)
	}
	return nil
}
