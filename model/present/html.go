package present

import (
	"bytes"
	_ "embed"
	"html/template"
	"maps"
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model"
)

//go:embed page.html
var pageTemplate string

// page is what the template shows. It needs no script and no other file.
type page struct {
	Heading, Title string
	// Kind says what the page is, if it is not a performance model.
	Kind     string
	Summary  [][]string
	Charts   []*chart
	Sections []section
}

type section struct {
	Heading string
	// Facts are pairs of a name and a value, and each of Tables has a header row.
	Facts  [][]string
	Tables [][][]string
}

// HTML is the report as one self-contained page.
func (m *Model) HTML() ([]byte, error) {
	p := m.prediction
	var names []string
	sweeps := p.Sweeps[:len(m.Sweeps)]
	for _, s := range sweeps {
		names = append(names, "line "+number(float64(s.Pos.Line)))
	}
	around, err := neighbours(p)
	if err != nil {
		return nil, err
	}
	scaling, err := scalingChart(p)
	if err != nil {
		return nil, err
	}
	return page{
		Heading: m.Kernel, Title: m.title(sizeText(p)), Summary: m.summary(), Sections: append(m.sections(), m.Ranks.sections()...),
		Charts: append([]*chart{rooflineChart(p), ecmChart(p, "sweep", names, sweeps), scaling, sizeChart(around, nil)}, m.Ranks.charts()...),
	}.render()
}

// HTML is the report as one self-contained page. What is drawn for one size is for the last.
func (c *Comparison) HTML() ([]byte, error) {
	all := series(c.predictions())
	last := all[len(all)-1]
	m, err := New(last, c.Schedule)
	if err != nil {
		return nil, err
	}
	var names []string
	var sweeps []*model.Sweep
	for _, p := range all {
		names, sweeps = append(names, number(all.x(p))), append(sweeps, p.Sweeps[0])
	}
	scaling, err := scalingChart(last)
	if err != nil {
		return nil, err
	}
	roofline := rooflineChart(last)
	for _, one := range []*chart{roofline, scaling} {
		if one != nil {
			one.Title += " at " + sizeText(last)
		}
	}
	details := m.sections()
	details[0].Heading = "At " + sizeText(last) + ". " + details[0].Heading
	return page{
		Heading: c.Kernel, Title: c.title(""), Summary: append([][]string{{"Accuracy", c.errorText()}}, m.summary()[2:]...),
		Charts:   []*chart{sizeChart(all, c.Rows), ecmChart(last, all.label(), names, sweeps), roofline, scaling},
		Sections: append([]section{{Heading: "Prediction and measurement", Tables: [][][]string{c.table()}}}, details...),
	}.render()
}

func (m *Model) sections() []section {
	var all []section
	for _, s := range m.Sweeps {
		all = append(all, section{m.heading(s), s.facts(), s.tables()})
	}
	return all
}

// neighbours predicts p's plan with all its sizes scaled alike, from a working set that fits the first cache
// to one far beyond the last. It includes p.
func neighbours(p *model.Prediction) (series, error) {
	const steps, beyond = 8, 64 // steps to a doubling of the sizes
	caches := p.Machine.Caches()
	least, most := float64(caches[0].Cache.Size())/4, beyond*float64(caches[len(caches)-1].Cache.Size())
	all := series{p}
	for _, direction := range []float64{-1, 1} {
		for i, last := 1.0, p; i < 30*steps; i++ {
			if bytes := last.Sweeps[0].Nest.WorkingSet; direction < 0 && bytes < least || direction > 0 && bytes > most {
				break
			}
			o := p.Options
			o.Values, o.Predictor = maps.Clone(p.Values), model.LayerConditions
			for _, size := range p.Plan.Kernel.Sizes {
				o.Values[size] = ir.Value{Int: int64(math.Round(float64(p.Values[size].Int) * math.Exp2(direction*i/steps)))}
			}
			next, err := model.Predict(p.Plan, o)
			if err != nil {
				return nil, err
			}
			if len(next.Sweeps) == 0 || next.Updates == 0 {
				break
			}
			if !maps.Equal(next.Values, last.Values) {
				all, last = append(all, next), next
			}
		}
		if direction < 0 {
			slices.Reverse(all)
		}
	}
	return all, nil
}

func (p page) render() ([]byte, error) {
	p.Charts = slices.DeleteFunc(p.Charts, func(c *chart) bool { return c == nil })
	frame := map[string]int{"width": chartWidth, "height": chartHeight, "left": left, "right": right, "top": top, "bottom": bottom}
	t, err := template.New("page").Funcs(template.FuncMap{"frame": func(edge string) int { return frame[edge] }}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var b bytes.Buffer
	err = t.Execute(&b, p)
	return b.Bytes(), err
}
