// Command ripples sends waves through two slits, and draws how they interfere. It is a module of its own,
// whose program imports only the standard library. In this folder:
//
//	go mod tidy && go generate && go run .
package main

//go:generate go tool stencilc gen ripples.stencil --target go --with-tests -o .

import (
	"bytes"
	"flag"
	"image"
	"image/color"
	"image/png"
	"log"
	"math"
	"os"
)

const rows, columns = 480, 640

func main() {
	steps := flag.Int64("steps", 950, "how many time steps to take")
	output := flag.String("o", "ripples.png", "the picture to write")
	flag.Parse()

	height, speed, open := make([]float32, rows*columns), make([]float32, rows*columns), pond()
	if err := Ripple(height, speed, open, 24, *steps, rows, columns); err != nil {
		log.Fatal(err)
	}
	var picture bytes.Buffer
	if err := png.Encode(&picture, draw(height, open)); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(*output, picture.Bytes(), 0o666); err != nil {
		log.Fatal(err)
	}
}

// pond returns open water, with a wall across it that has two slits.
func pond() []bool {
	open := make([]bool, rows*columns)
	for i := range open {
		y, x := i/columns, i%columns
		fromMiddle := max(y-rows/2, rows/2-y)
		open[i] = x < 120 || x >= 126 || 30 <= fromMiddle && fromMiddle < 42
	}
	return open
}

// draw shows crests as light water, troughs as dark, and the wall as sand.
func draw(height []float32, open []bool) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, columns, rows))
	for i, h := range height {
		light := (1 + math.Tanh(2*float64(h))) / 2
		shade := color.RGBA{uint8(230 * light * light), uint8(30 + 215*light), uint8(90 + 165*light), 255}
		if !open[i] {
			shade = color.RGBA{220, 180, 110, 255}
		}
		picture.SetRGBA(i%columns, i/columns, shade)
	}
	return picture
}
