package main

import "slices"

// The loops that a Go programmer would write: on one goroutine, over flat slices, swapping two buffers.
// The second buffer is made once, outside the timing.

func alternate[T any](u []T, steps int64, sweep func(next, u []T)) func() {
	var next []T
	return func() {
		if next == nil {
			next = slices.Clone(u)
		}
		for range steps {
			sweep(next, u)
			u, next = next, u
		}
	}
}

func plainJacobi2d(u []float64, steps int64, n int) func() {
	return alternate(u, steps, func(next, u []float64) {
		for y := 1; y < n-1; y++ {
			for x := 1; x < n-1; x++ {
				i := y*n + x
				next[i] = 0.25 * (u[i-n] + u[i+n] + u[i-1] + u[i+1])
			}
		}
	})
}

func plainHeat3d(u []float64, steps int64, depth, n int) func() {
	return alternate(u, steps, func(next, u []float64) {
		for z := 1; z < depth-1; z++ {
			for y := 1; y < n-1; y++ {
				for x := 1; x < n-1; x++ {
					i := (z*n+y)*n + x
					next[i] = 0.4*u[i] + 0.1*(u[i-n*n]+u[i+n*n]+u[i-n]+u[i+n]+u[i-1]+u[i+1])
				}
			}
		}
	})
}

func plainVarcoef3d(u, kappa []float64, steps int64, n int) func() {
	return alternate(u, steps, func(next, u []float64) {
		for z := 1; z < n-1; z++ {
			for y := 1; y < n-1; y++ {
				for x := 1; x < n-1; x++ {
					i := (z*n+y)*n + x
					next[i] = u[i] + kappa[i]*(u[i-n*n]+u[i+n*n]+u[i-n]+u[i+n]+u[i-1]+u[i+1]-6*u[i])
				}
			}
		}
	})
}

func plainBox27(u []float32, steps int64, n int) func() {
	return alternate(u, steps, func(next, u []float32) {
		for z := 1; z < n-1; z++ {
			for y := 1; y < n-1; y++ {
				for x := 1; x < n-1; x++ {
					i, p := (z*n+y)*n+x, n*n
					faces := u[i-p] + u[i+p] + u[i-n] + u[i+n] + u[i-1] + u[i+1]
					edges := u[i-p-n] + u[i-p+n] + u[i+p-n] + u[i+p+n] + u[i-p-1] + u[i-p+1] +
						u[i+p-1] + u[i+p+1] + u[i-n-1] + u[i-n+1] + u[i+n-1] + u[i+n+1]
					corners := u[i-p-n-1] + u[i-p-n+1] + u[i-p+n-1] + u[i-p+n+1] + u[i+p-n-1] + u[i+p-n+1] + u[i+p+n-1] + u[i+p+n+1]
					next[i] = 0.2*u[i] + 0.06*faces + 0.025*edges + 0.0175*corners
				}
			}
		}
	})
}

func plainWave3d(u, previous, courant2 []float32, steps int64, n int) func() {
	weights := [...]float32{-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560}
	return func() {
		u, previous := u, previous
		for range steps {
			for z := 4; z < n-4; z++ {
				for y := 4; y < n-4; y++ {
					for x := 4; x < n-4; x++ {
						i := (z*n+y)*n + x
						laplace := 3 * weights[0] * u[i]
						for r := 1; r <= 4; r++ {
							laplace += weights[r] * (u[i-r*n*n] + u[i+r*n*n] + u[i-r*n] + u[i+r*n] + u[i-r] + u[i+r])
						}
						previous[i] = 2*u[i] - previous[i] + courant2[i]*laplace
					}
				}
			}
			u, previous = previous, u
		}
	}
}

func plainLbm2d(f []float64, omega float64, steps int64, n int) func() {
	cy, cx := [9]int{0, 0, 0, 1, -1, 1, -1, 1, -1}, [9]int{0, 1, -1, 0, 0, 1, -1, -1, 1}
	w := [9]float64{4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36}
	return alternate(f, steps, func(next, f []float64) {
		for y := 1; y < n-1; y++ {
			for x := 1; x < n-1; x++ {
				var g [9]float64
				var rho, vy, vx float64
				for q := range g {
					g[q] = f[(q*n+y-cy[q])*n+x-cx[q]]
					rho, vy, vx = rho+g[q], vy+float64(cy[q])*g[q], vx+float64(cx[q])*g[q]
				}
				vy, vx = vy/rho, vx/rho
				for q := range g {
					v := float64(cy[q])*vy + float64(cx[q])*vx
					next[(q*n+y)*n+x] = g[q] + omega*(w[q]*rho*(1+3*v+4.5*v*v-1.5*(vy*vy+vx*vx))-g[q])
				}
			}
		}
	})
}
