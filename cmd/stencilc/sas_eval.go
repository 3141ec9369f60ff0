package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/programs/sas"
	"github.com/stencilc/stencilc/programs/sas/plot"
)

type sasEvalCmd struct {
	sasFlags
	Q               string `placeholder:"VALUES" help:"The q values in 1/Ang: a .npy file, numbers with commas, or 0.001..1:200 for geometric steps."`
	Qx              string `placeholder:"VALUES" help:"The qx of each pixel. With ranges such as --qx=-0.1..0.1:128, the pixels are a grid."`
	Qy              string `placeholder:"VALUES" help:"The qy of each pixel."`
	Data            string `placeholder:"FILE" help:"Take the points and their resolution from a data file."`
	DQ              string `name:"dq" placeholder:"VALUES" help:"The standard deviation of q: a .npy file, one number, or a share of q such as 5%."`
	SlitLength      string `placeholder:"VALUES" help:"The length of a slit, across q."`
	SlitWidth       string `placeholder:"VALUES" help:"The half width of a slit, along q."`
	DQParallel      string `name:"dq-parallel" placeholder:"VALUES" help:"The standard deviation along each pixel's q (default: --dq)."`
	DQPerpendicular string `name:"dq-perpendicular" placeholder:"VALUES" help:"The standard deviation across each pixel's q (default: --dq)."`
	Out             string `placeholder:"FILE.npy" help:"Write the intensity, in the shape of q."`
}

func (c *sasEvalCmd) Run(ctx context.Context) error {
	settings, err := assignments("set", c.Set)
	if err != nil {
		return err
	}
	data, shape, err := c.points()
	if err != nil {
		return err
	}
	model, err := sas.Load(c.Model)
	if err != nil {
		return err
	}
	values, err := sasValues(model, settings)
	if err != nil {
		return err
	}
	inputs := []string{c.Q, c.Qx, c.Qy, c.Data, c.DQ, c.SlitLength, c.SlitWidth, c.DQParallel, c.DQPerpendicular}
	if err := cmp.Or(checkNPYName(c.Out), c.checkOutputs(inputs, c.Out)); err != nil {
		return err
	}
	intensity, seconds, err := c.evaluate(ctx, model, values, data.Points)
	if err != nil {
		return err
	}
	if c.Out != "" {
		a := arrayfile.Of(intensity, shape)
		if err := npy.Save(c.Out, a.Type, a.Shape, a.Cells); err != nil {
			return err
		}
	}
	if err := c.draw(plot.Series{Data: data, Model: intensity}); err != nil {
		return err
	}
	return c.print(data, intensity, seconds)
}

func (c *sasEvalCmd) evaluate(ctx context.Context, model *sas.Model, values *sas.Values, p sas.Points) (intensity []float64, seconds float64, err error) {
	device, err := c.openDevice()
	if err != nil {
		return nil, 0, err
	}
	defer device.Close()
	options, err := c.options()
	if err != nil {
		return nil, 0, err
	}
	evaluator, err := sas.NewEvaluator(device, model, p, options)
	if err != nil {
		return nil, 0, err
	}
	curve, err := evaluator.Evaluate(ctx, values)
	if err != nil {
		return nil, 0, err
	}
	noticeUnconverged(evaluator.Unconverged())
	if intensity = curve.Float64s(); c.JSON || c.Repeat > 0 {
		seconds, err = stats.MedianTime(int(c.Repeat), 0, func() error {
			_, err := evaluator.Evaluate(ctx, values) // which keeps no result, so this is a whole evaluation
			return err
		})
	}
	return intensity, seconds, err
}

func (c *sasEvalCmd) print(d *sas.Data, intensity []float64, seconds float64) error {
	if c.JSON {
		return printJSON(map[string]any{"intensity": intensity, "seconds": seconds})
	}
	if c.Repeat > 0 {
		notice("%.4g ms for each evaluation", 1e3*seconds)
	}
	if c.Out != "" || c.PNG != "" {
		return nil
	}
	w := bufio.NewWriter(stdout)
	fmt.Fprintln(w, map[bool]string{false: "q\tI", true: "qx\tqy\tI"}[d.Qx != nil])
	for i, y := range intensity {
		if d.Qx != nil {
			fmt.Fprintf(w, "%.8g\t%.8g\t%.10g\n", d.Qx[i], d.Qy[i], y)
		} else {
			fmt.Fprintf(w, "%.8g\t%.10g\n", d.Q[i], y)
		}
	}
	return w.Flush()
}

// points returns the points that the flags give, with their shape.
func (c *sasEvalCmd) points() (d *sas.Data, shape []int64, err error) {
	d = &sas.Data{Name: c.Model}
	switch {
	case c.Data != "" && c.Q+c.Qx+c.Qy == "":
		var sets []*sas.Data
		if sets, err = readSASData([]string{c.Data}); err == nil && len(sets) > 1 {
			err = fmt.Errorf("%s has %d data sets; pick one, as in %s", c.Data, len(sets), sets[0].Name)
		} else if err == nil {
			d, shape = sets[0], []int64{int64(sets[0].Len())}
			if slices.Contains(d.DI, 0) {
				d.DI = nil
			}
		}
	case c.Q != "" && c.Data+c.Qx+c.Qy == "":
		d.Q, shape, err = readValues("q", c.Q, floats.LogSpan)
	case c.Qx != "" && c.Qy != "" && c.Data+c.Q == "":
		shape, err = c.detector(d)
	default:
		err = usagef("give the points with either --q, or --qx and --qy, or --data")
	}
	if err != nil {
		return nil, nil, err
	}
	return d, shape, c.resolution(d, shape)
}

func (c *sasEvalCmd) detector(d *sas.Data) (shape []int64, err error) {
	if d.Qx, shape, err = readValues("qx", c.Qx, floats.Span); err != nil {
		return nil, err
	}
	var paired []int64
	if d.Qy, paired, err = readValues("qy", c.Qy, floats.Span); err != nil || !valueRange.MatchString(c.Qx) || !valueRange.MatchString(c.Qy) {
		return shape, cmp.Or(err, checkPairing("qy", paired, shape))
	}
	columns, rows := d.Qx, d.Qy
	if len(columns)*len(rows) > maxRangeValues {
		return nil, usagef("--qx and --qy ask for more than %d pixels", maxRangeValues)
	}
	d.Qx, d.Qy = slices.Repeat(columns, len(rows)), nil
	for _, y := range rows {
		d.Qy = append(d.Qy, slices.Repeat([]float64{y}, len(columns))...)
	}
	return []int64{int64(len(rows)), int64(len(columns))}, nil
}

// resolution gives the points the widths of the flags, in place of those of a data file.
func (c *sasEvalCmd) resolution(d *sas.Data, shape []int64) error {
	dq, parallel, perpendicular := c.DQ, c.DQParallel, c.DQPerpendicular
	if d.Qx != nil {
		dq, parallel, perpendicular = "", cmp.Or(parallel, dq), cmp.Or(perpendicular, dq)
	}
	if dq != "" && c.SlitLength+c.SlitWidth != "" {
		return usagef("give either --dq or a slit, not both")
	}
	if dq != "" { // which a slit would override
		d.SlitLength, d.SlitWidth = nil, nil
	} else if c.SlitLength+c.SlitWidth != "" {
		d.DQ = nil
	}
	for _, flag := range []struct {
		name, text string
		into       *[]float64
	}{
		{"dq", dq, &d.DQ}, {"slit-length", c.SlitLength, &d.SlitLength}, {"slit-width", c.SlitWidth, &d.SlitWidth},
		{"dq-parallel", parallel, &d.DQParallel}, {"dq-perpendicular", perpendicular, &d.DQPerpendicular},
	} {
		if flag.text == "" {
			continue
		}
		text, relative := strings.CutSuffix(flag.text, "%")
		values, given, err := readValues(flag.name, text, floats.Span)
		if err := cmp.Or(err, checkPairing(flag.name, given, shape)); err != nil {
			return err
		}
		if len(values) == 1 {
			values = slices.Repeat(values, d.Len())
		}
		for i := 0; relative && i < min(len(values), len(d.Q)+min(len(d.Qx), len(d.Qy))); i++ {
			values[i] *= d.Magnitude(i) / 100
		}
		*flag.into = values
	}
	return nil
}

const maxRangeValues = 1 << 24

var valueRange = regexp.MustCompile(`^([^/\\]+\.\.[^/\\]+):(\d+)$`)

// readValues reads a flag that is a list of numbers, a range A..B:N that span fills, or a .npy file.
func readValues(flag, text string, span func(into []float64, lo, hi float64) []float64) (values []float64, shape []int64, err error) {
	if m := valueRange.FindStringSubmatch(text); m != nil {
		ends, err := sas.ParseInterval(m[1])
		n, _ := strconv.Atoi(m[2]) // one that is too large is refused below
		if err != nil || n < 2 || n > maxRangeValues || flag == "q" && ends.Min <= 0 {
			return nil, nil, usagef("--%s %s: expected a rising range of 2 to %d steps, such as 0.001..1:200", flag, text, maxRangeValues)
		}
		return span(make([]float64, n), ends.Min, ends.Max), []int64{int64(n)}, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(item), 64)
		if err != nil {
			return readReals(flag, text)
		}
		values = append(values, x)
	}
	return values, []int64{int64(len(values))}, nil
}

func readReals(flag, name string) (values []float64, shape []int64, err error) {
	a, err := openArray(flag, name, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("--%s %s is not a file, numbers with commas, or a range such as 0.001..1:200", flag, name)
	} else if err != nil {
		return nil, nil, err
	}
	defer a.close()
	if a.Cells() > maxRangeValues {
		return nil, nil, fmt.Errorf("%s holds %d values, and the limit is %d", a.label, a.Cells(), maxRangeValues)
	}
	values, err = readCells[float64](a)
	return values, a.Shape, err
}

// checkPairing fails if two arrays have axes that differ, so that their cells would be paired wrongly. A flat list pairs with any.
func checkPairing(flag string, shape, points []int64) error {
	if len(shape) > 1 && len(points) > 1 && !slices.Equal(shape, points) {
		return fmt.Errorf("--%s has shape %s, but the points have shape %s", flag, npy.FormatShape(shape), npy.FormatShape(points))
	}
	return nil
}
