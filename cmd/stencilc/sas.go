package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/programs/sas"
	"github.com/stencilc/stencilc/programs/sas/plot"
)

func init() { register("sas", "Compute and fit small-angle scattering.", &sasCmd{}) }

type sasCmd struct {
	List sasListCmd `cmd:"" help:"List the models, with their parameters and units."`
	Eval sasEvalCmd `cmd:"" help:"Compute a model's intensity on a curve or a detector."`
	Read sasReadCmd `cmd:"" help:"Show what is read from data files."`
	Fit  sasFitCmd  `cmd:"" help:"Fit a model to data by least squares."`
}

// sasFlags are those of the commands that evaluate a model.
type sasFlags struct {
	deviceFlags
	jsonFlag
	Model    string   `arg:"" help:"A built-in model or a .stencil file, or several joined by +, * and @."`
	Set      []string `sep:"none" placeholder:"NAME=VALUE" help:"Give a parameter, such as radius=50, radius_pd=0.1 or radius_pd_type=schulz."`
	Cutoff   float64  `placeholder:"W" help:"Leave out the points of the dispersity mesh with no more than this weight (default: 0)."`
	Real     string   `enum:"f32,f64" default:"f64" placeholder:"f32|f64" help:"The precision of form factors (default: f64)."`
	Schedule string   `placeholder:"SPEC" help:"The schedule (default: the model's choice)."`
	Const    []string `sep:"none" placeholder:"NAME=VALUE" help:"Override a constant of the model's files."`
	Kernel   string   `hidden:""` // a model has funcs, and no kernel to choose
	Repeat   uint32   `placeholder:"N" help:"Time this many further runs, and report their median."`
	PNG      string   `name:"png" placeholder:"FILE" help:"Draw the result."`
}

func (f *sasFlags) options() (sas.Options, error) {
	consts, err := assignments("const", f.Const)
	return sas.Options{Single: f.Real == "f32", Cutoff: f.Cutoff, Schedule: f.Schedule, Consts: consts}, err
}

// sasValues returns the model's defaults with settings applied.
func sasValues(model *sas.Model, settings map[string]string) (*sas.Values, error) {
	values := model.Defaults()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if err := values.Parse(name, settings[name]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// checkOutputs fails early if the picture or one of the other files could not be written, or would replace an input.
func (f *sasFlags) checkOutputs(inputs []string, others ...string) error {
	return cmp.Or(checkPictureName(f.PNG), checkReports(inputs, append([]string{f.PNG}, others...)...))
}

func (f *sasFlags) draw(series ...plot.Series) error {
	if f.PNG == "" {
		return nil
	}
	var picture bytes.Buffer
	if err := plot.PNG(&picture, series); err != nil {
		return err
	}
	return atomicfile.WriteFile(f.PNG, picture.Bytes())
}

func noticeUnconverged(points int) {
	if points > 0 {
		notice("the smearing of %d points did not converge: the model diverges or swings too fast within their resolution", points)
	}
}

type sasListCmd struct {
	idleTargetFlags
	Models []string `arg:"" optional:"" name:"model" help:"The models to show (default: all the built-in ones)."`
}

type sasParameterJSON struct {
	Name    string   `json:"name"`
	Default float64  `json:"default"`
	Units   string   `json:"units"`
	Limits  string   `json:"limits"`
	Kind    sas.Kind `json:"kind,omitempty"`
	Choices []string `json:"choices,omitempty"`
}

type sasModelJSON struct {
	Name       string             `json:"name"`
	Doc        string             `json:"doc,omitempty"`
	Parameters []sasParameterJSON `json:"parameters"`
}

func (c *sasListCmd) Run() error {
	if c.Models == nil {
		c.Models = sas.Builtin()
	}
	var models []sasModelJSON
	for _, name := range c.Models {
		model, err := sas.Load(name)
		if err != nil {
			return err
		}
		entry := sasModelJSON{Name: name, Doc: model.Doc}
		for _, p := range model.Parameters {
			entry.Parameters = append(entry.Parameters, sasParameterJSON{p.Name, p.Default, p.Units, p.Limits.String(), p.Kind, p.Choices})
		}
		models = append(models, entry)
	}
	if c.JSON {
		return printJSON(map[string]any{"models": models})
	}
	w := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, m := range models {
		fmt.Fprintln(w, strings.TrimSuffix(m.Name+": "+m.Doc, ": "))
		for _, p := range m.Parameters {
			notes := []string{map[sas.Kind]string{sas.Size: "takes dispersity", sas.Angle: "takes jitter"}[p.Kind]}
			for i, choice := range p.Choices {
				notes = append(notes[:i], fmt.Sprint(i, " ", choice))
			}
			fmt.Fprintf(w, "  %s\t%g\t%s\t%s\t%s\n", p.Name, p.Default, p.Units, p.Limits, strings.Join(notes, ", "))
		}
		fmt.Fprintln(w)
	}
	return w.Flush()
}

type sasReadCmd struct {
	idleTargetFlags
	Data []string `arg:"" help:"Files of columns, NIST 1D or 2D files, or canSAS XML. FILE:1 is a file's second data set."`
}

type sasDataJSON struct {
	Name    string    `json:"name"`
	Title   string    `json:"title,omitempty"`
	Rows    int       `json:"rows"`
	Dropped int       `json:"dropped"`
	Columns []string  `json:"columns"`
	First   []float64 `json:"first"`
	Last    []float64 `json:"last"`
	Sums    []float64 `json:"sums"`
}

func readSASData(names []string) ([]*sas.Data, error) {
	var all []*sas.Data
	for _, name := range names {
		sets, err := sas.Read(name)
		if err != nil {
			return nil, err
		}
		all = append(all, sets...)
	}
	for _, d := range all {
		for _, guess := range d.Guesses {
			notice("warning: %s: %s", d.Name, guess)
		}
	}
	return all, nil
}

func (c *sasReadCmd) Run() error {
	all, err := readSASData(c.Data)
	if err != nil {
		return err
	}
	var sets []sasDataJSON
	for _, d := range all {
		s := sasDataJSON{Name: d.Name, Title: d.Title, Rows: d.Len(), Dropped: d.Dropped}
		for _, column := range d.Columns() {
			values := *column.Values
			s.Columns, s.Sums = append(s.Columns, column.Name), append(s.Sums, floats.Sum(values))
			s.First, s.Last = append(s.First, values[0]), append(s.Last, values[len(values)-1])
		}
		sets = append(sets, s)
	}
	if c.JSON {
		return printJSON(map[string]any{"datasets": sets})
	}
	w := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	for _, s := range sets {
		fmt.Fprintln(w, strings.TrimSpace(fmt.Sprintf("%s: %d rows, %d dropped. %s", s.Name, s.Rows, s.Dropped, s.Title)))
		for i, name := range s.Columns {
			fmt.Fprintf(w, "  %s\tfirst %.8g\tlast %.8g\tsum %.8g\n", name, s.First[i], s.Last[i], s.Sums[i])
		}
	}
	return w.Flush()
}
