// Package sas computes and fits small-angle scattering, under the names, units and defaults of sasmodels.
//
// [Load] a model, choose its [Values], and evaluate it at some [Points] on any device:
//
//	model, err := sas.Load("sphere@hardsphere")
//	values := model.Defaults()
//	err = values.Set("radius_pd", 0.1)
//	evaluator, err := sas.NewEvaluator(device, model, sas.Points{Q: q}, sas.Options{})
//	defer evaluator.Close()
//	curve, err := evaluator.Evaluate(ctx, values)
//
// [Read] reads measured data, and a [Fit] adjusts a model to it.
package sas

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Kind says how a parameter may be dispersed.
type Kind string

// The kinds.
const (
	Plain Kind = ""      // has one value
	Size  Kind = "size"  // may have a distribution, whose width is relative
	Angle Kind = "angle" // may have jitter, whose width is in degrees
	Whole Kind = "whole" // a choice or a count
)

// Parameter describes one number of a model.
type Parameter struct {
	Name, Units string
	Default     float64
	Limits      Interval
	Kind        Kind
	// Choices names the values 0, 1 and so on of a parameter that chooses among them.
	Choices []string
}

// Model is a form factor, a structure factor, or a sum of products of those.
type Model struct {
	Name, Doc  string
	Parameters []Parameter

	terms []term
}

// term is a product within a sum. Its scale is a parameter's name, or empty if it is the only term.
type term struct {
	scale string
	parts []*part
}

// part is a form factor, a structure factor, or both. Its parameters' names start with prefix.
type part struct {
	prefix          string
	form, structure *file
}

// maxParts is how many letters there are for prefixes.
const maxParts = 26

// Load returns the model that an expression names. Its operands are the names of built-in models and the paths of
// .stencil files. P@S gives a form factor a structure factor, and binds tightest; then come * and +.
func Load(expression string) (*Model, error) {
	m := &Model{Name: expression}
	split := strings.Split
	if _, err := os.Stat(expression); err == nil && strings.HasSuffix(expression, ".stencil") {
		split = func(text, _ string) []string { return []string{text} } // one path, whatever signs it holds
	}
	for _, product := range split(expression, "+") {
		var t term
		for _, operand := range split(product, "*") {
			p, err := loadPart(split(operand, "@"))
			if err != nil {
				return nil, err
			}
			t.parts = append(t.parts, p)
		}
		m.terms = append(m.terms, t)
	}
	if len(m.parts()) > maxParts {
		return nil, fmt.Errorf("a model may have at most %d parts", maxParts)
	}
	m.assignPrefixes()
	m.listParameters()
	return m, nil
}

func loadPart(names []string) (*part, error) {
	p := &part{}
	for i, name := range names {
		if name = strings.TrimSpace(name); name == "" {
			return nil, fmt.Errorf("a model's name is missing beside +, * or @")
		}
		f, err := openFile(name)
		switch {
		case err != nil:
			return nil, err
		case i == 0 && !f.isStructure():
			p.form = f
		case i == len(names)-1 && i < 2 && f.isStructure():
			p.structure = f
		default:
			return nil, fmt.Errorf("%s: @ joins a form factor to a structure factor, as in sphere@hardsphere", strings.Join(names, "@"))
		}
	}
	if p.interacts() {
		for _, q := range p.structure.parameters {
			if q.Name != "volfraction" && p.form.declares(q.Name) {
				return nil, fmt.Errorf("%s and %s both have a parameter %s", p.form.path, p.structure.path, q.Name)
			}
		}
	}
	return p, nil
}

func (p *part) hasConst(name string) bool {
	return slices.ContainsFunc([]*file{p.form, p.structure}, func(f *file) bool { return f != nil && slices.Contains(f.consts, name) })
}

func (p *part) interacts() bool { return p.form != nil && p.structure != nil }

func (p *part) isOriented() bool { return p.form != nil && p.form.isOriented() }

func (m *Model) parts() []*part {
	var all []*part
	for _, t := range m.terms {
		all = append(all, t.parts...)
	}
	return all
}

// assignPrefixes gives letters first to the parts of products and then to the rest, as sasmodels does.
func (m *Model) assignPrefixes() {
	if len(m.parts()) == 1 {
		return
	}
	next := 'A'
	for _, products := range []bool{true, false} {
		for i, t := range m.terms {
			if len(t.parts) > 1 != products {
				continue
			}
			letters := ""
			for _, p := range t.parts {
				p.prefix, letters = string(next)+"_", letters+string(next)
				next++
			}
			if len(m.terms) > 1 {
				m.terms[i].scale = letters + "_scale"
			}
		}
	}
}

func (m *Model) listParameters() {
	background := Parameter{Name: "background", Units: "1/cm", Default: 0.001, Limits: anything}
	if parts := m.parts(); len(parts) == 1 && parts[0].form == nil {
		m.Doc, background.Default = parts[0].structure.doc, 0
	} else if len(parts) == 1 && parts[0].structure == nil {
		m.Doc = parts[0].form.doc
	}
	m.Parameters = []Parameter{{Name: "scale", Default: 1, Limits: notNegative}, background}
	for _, t := range m.terms {
		if t.scale != "" {
			m.Parameters = append(m.Parameters, Parameter{Name: t.scale, Default: 1, Limits: anything})
		}
		for _, p := range t.parts {
			for _, q := range p.parameters() {
				q.Name = p.prefix + q.Name
				m.Parameters = append(m.Parameters, q)
			}
		}
	}
}

// parameters lists the part's parameters, without its prefix.
func (p *part) parameters() []Parameter {
	if p.form == nil {
		return p.structure.parameters
	}
	all := slices.Clone(p.form.parameters)
	if p.structure == nil {
		return all
	}
	for _, q := range p.structure.parameters {
		if !p.form.declares(q.Name) {
			all = append(all, q)
		}
	}
	if p.form.main == "amplitude" {
		all = append(all, choice("structure_factor_mode", 0, "P*S", "beta approximation"))
	}
	if p.form.has("effective_radius") {
		all = append(all, choice("radius_effective_mode", 1, append([]string{"radius_effective"}, p.form.radiusModes...)...))
	}
	return all
}

func choice(name string, preset float64, choices ...string) Parameter {
	return Parameter{Name: name, Default: preset, Limits: Interval{0, float64(len(choices) - 1)}, Kind: Whole, Choices: choices}
}
