package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/measure"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
	"github.com/stencilc/stencilc/tune/search"
)

const (
	// hopeless is the ratio to the best time past which a candidate is not worth timing well.
	hopeless = 1.5
	// keptRuns is how many of a trial's runs the journal keeps.
	keptRuns = 8
	// maxRefusals is how many points in a row may bring nothing new before a space counts as exhausted.
	// For the first choosy of them, a point is also refused if it has little chance.
	maxRefusals, choosy = 200, 32
)

// session is the trials of one case.
type session struct {
	*Tuner
	*journal
	data   *Case
	layout *runtime.Layout
	shape  store.Shape
	start  time.Time
	// pace, if set, stands for the default's seconds, so that these trials can be compared with older ones.
	pace float64
}

// open resumes the trials of a case. Those of other arguments, or from a compiler whose default was other code, do not count.
func (t *Tuner) open(c Case) (*session, error) {
	s, shapes := &session{Tuner: t, data: &c, start: time.Now()}, map[string]runtime.Shape{}
	for name, input := range c.Inputs {
		shapes[name] = runtime.Shape{Extents: input.Shape}
	}
	var err error
	if s.layout, err = runtime.Resolve(t.Kernel, shapes, measure.Complete(t.Kernel, c.Values)); err != nil {
		return nil, err
	}
	s.shape = store.ShapeOf(t.Kernel, s.layout.Values)
	arguments := map[string]ir.Value{}
	for v, value := range s.layout.Values {
		arguments[v.Name] = value
	}
	path, err := store.KeyOf(t.Kernel, t.Site).Path("-" + store.Digest(fmt.Sprint(arguments, c.Inputs), t.defaultCode) + ".trials")
	if err == nil {
		s.journal, err = openJournal(path, t.Fresh && !t.opened[path])
		t.opened[path] = true
	}
	return s, err
}

func (s *session) close() { s.journal.close() }

// leaf gives the arguments, and what the device reports.
func (s *session) leaf(e *ir.Expr) (ir.Value, error) {
	if value, ok := s.layout.Values[e.Var]; ok {
		return value, nil
	}
	return s.info.Leaf(e)
}

func (s *session) spent() bool { return s.Budget.Spent(len(s.trials), time.Since(s.start)) }

// room is how many candidates to choose before any is timed. More would keep the compilers busy, but learn less.
func (s *session) room() int {
	room := min(s.Jobs, max(len(s.trials), 4))
	if s.Budget.Trials > 0 {
		room = min(room, max(s.Budget.Trials/5, 2), s.Budget.Trials-len(s.trials))
	}
	return room
}

// search tries the default, then the hints, and then what the search proposes, until the budget is spent.
func (s *session) search(ctx context.Context, hints []string) error {
	if err := s.tryDefault(ctx); err != nil {
		return err
	}
	if s.Budget.Trials > 0 {
		hints = hints[:min(len(hints), s.Budget.Trials/3)]
	}
	if err := s.try(ctx, hints, s.spent); err != nil || s.spent() {
		return err
	}
	p, err := s.newProposer(ctx)
	for err == nil && !s.spent() {
		specs := p.propose(ctx, s.room())
		if len(specs) == 0 {
			break
		}
		err = s.try(ctx, specs, s.spent)
	}
	return cmp.Or(err, ctx.Err())
}

// tryDefault makes the first trial, which sets the limits for the others.
func (s *session) tryDefault(ctx context.Context) error {
	return s.try(ctx, []string{schedule.Default}, nil)
}

// try makes a trial of each schedule that has had none, or of as many as it can before stop says so.
func (s *session) try(ctx context.Context, specs []string, stop func() bool) error {
	compiled, err := s.crew.compile(ctx, slices.DeleteFunc(slices.Clone(specs), s.has), true, s.compileLimit())
	if err != nil {
		return err
	}
	for _, trial := range compiled {
		if stop != nil && stop() {
			break
		}
		if trial.Status == OK {
			if trial, err = s.measure(ctx, trial); err != nil {
				return err
			}
		}
		if trial.Status != OK && trial.Schedule == schedule.Default {
			return defaultFailed(trial)
		}
		if err := s.add(trial); err != nil {
			return fmt.Errorf("recording a trial: %w", err)
		}
		s.report()
	}
	return nil
}

func defaultFailed(t Trial) error {
	if t.Status == WrongCells {
		return fmt.Errorf("no candidate can be checked, because two runs of the default schedule disagree: %s", t.Message)
	}
	return errors.New(t.Message)
}

// measure times a candidate. A new record that rests on the default's runs is timed twice, and the worse stands,
// because anything that slowed those alone would make one.
func (s *session) measure(ctx context.Context, compiled Trial) (Trial, error) {
	trial, err := s.measureOnce(ctx, compiled)
	if err != nil || trial.Steady == 0 || trial.Steady >= Best(s.trials).Seconds() {
		return trial, err
	}
	again, err := s.measureOnce(ctx, compiled)
	return slices.MaxFunc([]Trial{trial, again}, bySeconds), err
}

func (s *session) measureOnce(ctx context.Context, compiled Trial) (Trial, error) {
	r := request{Schedule: compiled.Schedule, Dials: true, Time: s.Time}
	if len(s.trials) > 0 {
		r.Hopeless = hopeless * Best(s.trials).Seconds()
		if pace := cmp.Or(s.pace, s.trials[0].Seconds()); s.drifts() && pace < longRun {
			r.Pace = pace
		}
	}
	a, err := s.crew.time(ctx, s.data, r, s.timeLimit())
	slices.Sort(a.Runs)
	a.Runs, a.CompileSeconds = a.Runs[:min(len(a.Runs), keptRuns)], compiled.CompileSeconds
	return a.Trial, err
}

// compileLimit and timeLimit are far above what any candidate with a chance takes. The default has no limit.
func (s *session) compileLimit() time.Duration {
	return s.limit(func(t Trial) float64 { return 60 + 10*t.CompileSeconds })
}

func (s *session) timeLimit() time.Duration {
	return s.limit(func(t Trial) float64 { return 10 + 2*s.Time.Seconds() + 50*t.Seconds() })
}

func (s *session) limit(seconds func(defaults Trial) float64) time.Duration {
	if len(s.trials) == 0 {
		return 0
	}
	return cmp.Or(s.Timeout, time.Duration(math.Min(seconds(s.trials[0]), 1e9)*float64(time.Second)))
}

func (s *session) report() {
	if s.Progress == nil {
		return
	}
	share := 0.0
	if s.Budget.Trials > 0 {
		share = float64(len(s.trials)) / float64(s.Budget.Trials)
	}
	if s.Budget.Time > 0 {
		share = max(share, float64(time.Since(s.start))/float64(s.Budget.Time))
	}
	s.Progress(Progress{s.shape.Spell(store.Axes(s.Kernel)), s.trials, min(share, 1)})
}

// proposer turns the search's points into schedules that are new.
type proposer struct {
	*survey
	search *search.Search
	// told counts the trials that the search knows, and tried holds the code and the effect of those that lie in its space.
	told  int
	tried map[string]bool
}

func (s *session) newProposer(ctx context.Context) (*proposer, error) {
	const patience = 5 * time.Second
	v, err := s.newSurvey()
	if err != nil {
		return nil, err
	}
	return v.proposer(ctx, min(patience, cmp.Or(s.Budget.Time/10, patience))), nil
}

// proposer starts a search from what the model can price within a limit.
func (v *survey) proposer(ctx context.Context, limit time.Duration) *proposer {
	p := &proposer{survey: v, search: search.New(v.space, v.Seed), tried: map[string]bool{}}
	if seconds := v.predictions(ctx, limit); seconds != nil {
		p.search.Expect(seconds)
	}
	return p
}

// propose returns up to n schedules, and none only if the space is exhausted.
func (p *proposer) propose(ctx context.Context, n int) (specs []string) {
	p.catchUp()
	for refusals := 0; len(specs) < n && refusals < maxRefusals && ctx.Err() == nil && !p.spent(); {
		points := p.search.Next(n - len(specs))
		if len(points) == 0 {
			break
		}
		inParallel(len(points), p.Jobs, func(i, _ int) { p.inspect(points[i]) })
		for _, point := range points {
			in := p.inspect(point)
			if in.code == "" || p.tried[in.code] || p.tried[in.effect] || p.has(p.spec(point)) || refusals < choosy && p.isLongShot(in) {
				p.search.Withdraw(point)
				refusals++
			} else {
				p.tried[in.code], p.tried[in.effect], specs = true, true, append(specs, p.spec(point))
			}
		}
	}
	return specs
}

// isLongShot reports whether a schedule is expected to be too slow for one of a search's first trials.
func (p *proposer) isLongShot(in insight) bool {
	const early, slower = 24, 1.3
	start := p.expected(p.inspect(p.space.Start))
	return len(p.trials) < early && start > 0 && p.expected(in) > slower*start
}

// catchUp tells the search of the trials since it last heard. One from outside its space stands for the nearest point.
func (p *proposer) catchUp() {
	news := p.trials[p.told:]
	points := make([]search.Point, len(news))
	inParallel(len(news), p.Jobs, func(i, _ int) {
		points[i] = search.Point(p.dimensions.Nearest(news[i].Schedule))
		p.inspect(points[i])
	})
	for i, trial := range news {
		isPoint := p.spec(points[i]) == trial.Schedule || p.Fixed == "" && trial.Schedule == schedule.Default
		if in := p.inspect(points[i]); isPoint {
			p.tried[in.code], p.tried[in.effect] = true, true
		}
		if isPoint || p.Fixed == "" {
			p.search.Observe(points[i], trial.Seconds())
		}
	}
	p.told = len(p.trials)
}
