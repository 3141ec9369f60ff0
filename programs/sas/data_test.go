package sas_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc/programs/sas"
)

func TestReferenceFiles(t *testing.T) {
	type summary struct {
		Rows              int
		Columns           []string
		First, Last, Sums []float64
	}
	var reference struct {
		Files []struct {
			File     string
			Datasets []summary
		}
	}
	readJSON(t, shared(t, "data/reference.json"), &reference)
	for _, file := range reference.Files {
		sets, err := sas.Read(shared(t, "data/"+file.File))
		check(t, err)
		var got []summary
		for _, d := range sets {
			s := summary{Rows: d.Len()}
			for _, c := range d.Columns() {
				values := *c.Values
				s.Columns, s.Sums = append(s.Columns, c.Name), append(s.Sums, floats.Sum(values))
				s.First, s.Last = append(s.First, values[0]), append(s.Last, values[len(values)-1])
			}
			got = append(got, s)
		}
		if diff := cmp.Diff(file.Datasets, got, cmpopts.EquateApprox(1e-9, 1e-12)); diff != "" {
			t.Errorf("%s:\n%s", file.File, diff)
		}
	}
}

func TestSpellingsOfOneCurve(t *testing.T) {
	point := func(q, i, di string) string {
		return `<Idata><Q unit="1/nm">` + q + `</Q><I unit="1/m">` + i + `</I><Idev unit="m^-1">` + di + `</Idev><Qdev/></Idata>`
	}
	for name, text := range map[string]string{
		"spaces":              "0.01 20.5 1\n0.02 10 0.5\n",
		"csv":                 "\ufeffMy sample, 25.5 C\r\n\r\n\"q\",\"I\",\"dI\",\r\n0.01, 20.5, 1,\r\n,,,\r\n\"0.02\",10,0.5,\r\n",
		"decimal commas":      "q;I;dI\r0,01;20,5;1\r0,02;10;0,5\r",
		"commas, spaces":      "0,01 20,5 1\n0,02 10 0,5\n",
		"unsorted":            "0.02\t10\t0.5\n# a remark\n0\t-1.#IND\t0\n1.0D-2\t20.5\t1\n0.03\t#DIV/0!\t1\nEND\n",
		"numeric header":      "  2 0 0 0 1 2 0\n 0 0 0\n 3 (F12.5,2E16.6)\n0.01 20.5 1\n0.02 10 0.5\n",
		"nanometres":          "# q (1/nm)  I(q) (1/cm)  error\n0.1 20.5 1\n0.2 10 0.5\n",
		"row of units":        "Q,Intensity,Sigma\nnm^-1,cm^-1,cm^-1\n0.1,20.5,1\n0.2,10,0.5\n",
		"other order":         "index,I,dI,q,note\n1,20.5,1,0.01,fine\n2,10,0.5,0.02,also fine\n",
		"functions of q":      "q(A-1)  I(q)Sub_0011  Sig(q)\n0.01 20.5 1\n0.02 10 0.5\n",
		"pandas":              ",q,I,dI\n0,0.01,20.5,1\n1,0.02,10,0.5\n",
		"R":                   "\"q\" \"I\" \"dI\"\n\"1\" 0.01 20.5 1\n\"2\" 0.02 10 0.5\n",
		"empty last column":   "index,q (1/nm),I,dI,note\n1,0.1,20.5,1,\n2,0.2,10,0.5,\n",
		"empty inner column":  "q,I,dq,dI\n0.01,20.5,,1\n0.02,10,,0.5\n",
		"empty between tabs":  "q\tdq\tI\tdI\n0.01\t\t20.5\t1\n0.02\t\t10\t0.5\n",
		"aligned by tabs":     "q\t\tI\t\tdI\n0.01\t\t20.5\t\t1\n0.02\t\t10\t\t0.5\n",
		"few headings":        "# Q (1/nm)  I (1/cm)\n0.1 20.5 1\n0.2 10 0.5\n",
		"headings of words":   "q(nm-1) Intensity (a.u.) Stat. error of I\n0.1 20.5 1\n0.2 10 0.5\n",
		"units after slashes": "q / nm^-1  I / cm^-1  dI / cm^-1\n0.1 20.5 1\n0.2 10 0.5\n",
		"typeset minus":       "q (nm−1),I (cm−1),dI\n0.1,20.5,1\n0.2,10,0.5\n",
		"wide brackets":       "q（1/nm）,I,dI\n0.1,20.5,1\n0.2,10,0.5\n",
		"Origin":              "q\tI\tdI\nnm\\+(-1)\tcm\\+(-1)\t\n0.1\t20.5\t1\n0.2\t10\t0.5\n",
		"dI in the unit of I": "q,I (1/m),dI\n0.01,2050,100\n0.02,1000,50\n",
		"title with a unit":   "Flux (n/s), high\n0.01 20.5 1\n0.02 10 0.5\n",
		"error of a function": "q,I(q),I(q)_err\n0.01,20.5,1\n0.02,10,0.5\n",
		"Greek":               "q,Δq,I,σ(I)\n0.01,0,20.5,1\n0.02,0,10,0.5\n",
		"errors of both":      "q,error,Intensity,Intensity error\n0.01,0,20.5,1\n0.02,0,10,0.5\n",
		"two bare errors":     "q,error,I,error\n0.01,0,20.5,1\n0.02,0,10,0.5\n",
		"no unit for q":       "q,I,dI\n,1/m,1/m\n0.01,2050,100\n0.02,1000,50\n",
		"no unit for dI":      "q\tI\tdI\n1/nm\ta.u.\t\n0.1\t20.5\t1\n0.2\t10\t0.5\n",
		"aligned by spaces":   "Momentum transfer (1/nm)  Intensity  Error\n0.1 20.5 1\n0.2 10 0.5\n",
		"labelled":            "# Columns: q(1/nm) I\n0.1 20.5 1\n0.2 10 0.5\n",
		"remarks between":     "# q(1/nm) dq I dI\n# sample A\n# 25 C\n0.1 0 20.5 1\n0.2 0 10 0.5\n",
		"title with a q":      "high q data\nq I dI\n0.01 20.5 1\n0.02 10 0.5\n",
		"cut of a detector":   "# the sector average over qx, qy\n0.01 20.5 1\n0.02 10 0.5\n",
		"remark with a unit":  "# slit 0.117 1/A\nq I dI\n0.01 20.5 1\n0.02 10 0.5\n",
		"title of a plot":     "I(q) vs. q\n0.01 20.5 1\n0.02 10 0.5\n",
		"title with a date":   "Run (10/12/2024),BSA,hot\nq,I,dI\n0.01,20.5,1\n0.02,10,0.5\n",
		"zero dq":             "0.01 20.5 1 0\n0.02 10 0.5 0\n",
		"canSAS": `<?xml version="1.0" encoding="ISO-8859-1"?><SASroot><SASentry><SASdata>` +
			point("0.1", "2050", "100") + point("0.2", "1000", "50") + `</SASdata></SASentry></SASroot>`,
	} {
		sets, err := sas.Parse(name, []byte(text))
		if err != nil {
			t.Error(err)
			continue
		}
		want := &sas.Data{Name: name, Points: sas.Points{Q: []float64{0.01, 0.02}}, I: []float64{20.5, 10}, DI: []float64{1, 0.5}}
		if name == "unsorted" {
			want.Dropped = 2
		}
		if diff := cmp.Diff(want, sets[0], cmpopts.EquateApprox(1e-12, 0)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestUnknownHeadingIsReported(t *testing.T) {
	sets, err := sas.Parse("f", []byte("q,I_exp,err,I_fit\n0.01,20.5,1,20.1\n"))
	check(t, err)
	if got := sets[0].Guesses; len(got) != 1 || !strings.Contains(got[0], `column 4, headed "I_fit", is taken as dq`) {
		t.Errorf("the guesses are %q", got)
	}
}

func TestDetectorWithResolution(t *testing.T) {
	sets, err := sas.Parse("d.dat", []byte("Data columns are Qx - Qy - I(Qx,Qy) - err(I) - Qz - SigmaQ_parall - SigmaQ_perp - fSubS\nASCII data\n"+
		"-0.03 0.04 7 0.5 1e-4 0.002 0.001 1\n"))
	check(t, err)
	if d := sets[0]; d.DQParallel[0] != 0.002 || d.DQPerpendicular[0] != 0.001 || math.Abs(d.Magnitude(0)-0.05) > 1e-15 {
		t.Errorf("read %+v", d)
	}
}

func TestOlderDetectorFiles(t *testing.T) {
	const header = "BCENT(X,Y) A1 A2 DIST DL/L BSTOP TYPE\n64.5 64.5 50 3 8.5 0.1 50 ORNL\nSAM: one\n" +
		"Data columns are Qx - Qy - I(Qx,Qy) - Qz - SigmaQx - SigmaQy - fSubS\nASCII data created today\n"
	qx, qy := []float64{-0.03, 0}, []float64{0, 0.04}
	for text, want := range map[string]*sas.Data{
		header + "-0.03 0 7 1e-4 0.002 0.001 1\n0 0.04 8 1e-4 0.002 0.001 1\n": {
			Points: sas.Points{Qx: qx, Qy: qy, DQParallel: []float64{0.002, 0.001}, DQPerpendicular: []float64{0.001, 0.002}},
		},
		"ASCII data\n\n-0.03 0 7 0.5\n0 0.04 8 0.25\n": {Points: sas.Points{Qx: qx, Qy: qy}, DI: []float64{0.5, 0.25}},
	} {
		sets, err := sas.Parse("f", []byte(text))
		check(t, err)
		want.Name, want.I = "f", []float64{7, 8}
		if diff := cmp.Diff(want, sets[0], cmpopts.EquateApprox(1e-12, 0)); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestDoubtfulFilesAreRefused(t *testing.T) {
	const rows = "0.03 5 1\n0.04 4 1\n0.05 3 1\n"
	for text, want := range map[string]string{
		"":                                   "no rows of two or more numbers",
		"0.01 9 1\n0.02 8x 1\n" + rows:       `f:2:1: "8x" is not a number`,
		"ca.0.02 8 1\n" + rows:               `f:1:1: "ca.0.02" is not a number`,
		",8,1\n0.03,5,1\n0.04,4,1\n":         "f:1:1: this row has 2 columns, but the others have 3",
		rows + "0.06 2\n":                    "f:4:1: this row has 2 columns",
		rows + "second run\n" + rows:         `f:4:1: "second run" interrupts`,
		"0.01;1,234\n0.02;987\n":             `the comma in "1,234" may be decimal or may separate thousands`,
		"0,007;2.5\n0,009;1.5\n":             `"0,007" has a decimal comma, but other numbers have points`,
		"-0.01 0.02 5 1\n":                   "needs a header that names Qx, Qy and I",
		"0.01 5 1 -0.1\n":                    "dq[0] is -0.1, but cannot be negative",
		"q (1/inch),I\n0.01,5\n":             `q is in "1/inch"`,
		"q (1/\xc5),I\n0.01,5\n":             "save the file as UTF-8",
		"q,I,q,I\n0.01,5,0.01,6\n":           "columns 1 and 3 are both headed as q",
		"q,I_1,I_2\n0.01,5,6\n":              "columns 2 and 3 are both headed as I",
		"# 2th_deg I\n0.5 7\n":               `"2th_deg" holds angles`,
		"q (per nm),I\n0.1,5\n":              `q is in "q (per nm)"`,
		"# q units: 1/nm\n# q I dI\n" + rows: "f:1:1: this line speaks of 1/nm",
		",s,I,err\n0,0.01,5,1\n1,0.02,4,1\n": "f:2:1: the first column holds whole numbers",
		"high q data\n" + rows:               `f:1:1: "high q data" does not say`,
		rows + "# second run\n" + rows:       "f:5:1: q starts over",
		rows + "\n\n" + rows:                 "f:6:1: q starts over",
		"128 128\nimage\n19\n12\n":           "f:3:1: most rows hold one number",
		"\x89HDF\r\n":                        "HDF5",
		"<SASroot><SASentry>":                "not canSAS XML",
	} {
		if _, err := sas.Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
