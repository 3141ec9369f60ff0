package sas

import (
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strings"
)

// canSASColumns maps the elements of a canSAS point to columns.
var canSASColumns = map[string]string{"Q": "q", "I": "I", "Idev": "dI", "Qdev": "dq", "dQl": "slit_length", "dQw": "slit_width"}

type canSASPoint struct {
	Values []struct {
		XMLName xml.Name
		Unit    string `xml:"unit,attr"`
		Text    string `xml:",chardata"`
	} `xml:",any"`
}

// readCanSAS reads version 1.0 or 1.1 of canSAS 1D XML.
func readCanSAS(name, text string) ([]*Data, error) {
	var root struct {
		XMLName xml.Name `xml:"SASroot"`
		Entries []struct {
			Title string
			Sets  []struct {
				Points []canSASPoint `xml:"Idata"`
			} `xml:"SASdata"`
		} `xml:"SASentry"`
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if err := decoder.Decode(&root); err != nil {
		return nil, fmt.Errorf("%s is not canSAS XML: %w", name, err)
	}
	var sets []*Data
	for _, entry := range root.Entries {
		for _, set := range entry.Sets {
			d := &Data{Title: strings.TrimSpace(entry.Title)}
			for n, point := range set.Points {
				if err := d.addCanSAS(point); err != nil {
					return nil, fmt.Errorf("%s: data set %d, Idata %d: %w", name, len(sets), n+1, err)
				}
			}
			sets = append(sets, d)
		}
	}
	if sets == nil {
		return nil, fmt.Errorf("%s has no SASentry with a SASdata in it", name)
	}
	return sets, nil
}

func (d *Data) addCanSAS(point canSASPoint) error {
	row := map[string]float64{"q": math.NaN(), "I": math.NaN()}
	for _, v := range point.Values {
		column, text := canSASColumns[v.XMLName.Local], strings.TrimSpace(v.Text)
		if column == "" || text == "" {
			continue
		}
		x, ok := parseNumber(text)
		if !ok {
			return fmt.Errorf("%s is %q, which is not a number", v.XMLName.Local, text)
		}
		factor, err := unitFactor(column, strings.TrimSpace(v.Unit))
		if err != nil {
			return err
		}
		row[column] = x * factor
	}
	for _, column := range canSASColumns {
		d.add(column, row[column])
	}
	return nil
}
