package machines

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/stencilc/stencilc/internal/cachedir"
)

// Host describes this machine's CPU: as it was probed, or else as it is estimated.
func Host() *Machine { return Probed(EstimateCPU()) }

// HostGPU describes one of this machine's devices: as it was probed, or else as it is estimated.
func HostGPU(r GPUReport) *Machine { return Probed(EstimateGPU(r)) }

// EstimateCPU describes this machine's CPU at once, from what it and the system report.
func EstimateCPU() *Machine { return estimateCPU(reportCPU(os.DirFS("/"))) }

// Probed returns the remembered probe of the hardware that estimate describes.
// If there is none that can be read, it returns estimate.
func Probed(estimate *Machine) *Machine {
	path, err := rememberedPath(estimate)
	if err != nil {
		return estimate
	}
	m, err := Load(path)
	if err == nil {
		return m
	}
	if _, absent := os.Stat(path); absent == nil {
		estimate.Unread = err
	}
	return estimate
}

// Remember makes m what [Host] or [HostGPU] returns on hardware like its own. It returns the path of the file.
func Remember(m *Machine) (string, error) {
	path, err := rememberedPath(m)
	if err != nil {
		return "", err
	}
	text, err := m.Marshal()
	if err != nil {
		return "", err
	}
	return path, cachedir.Write(path, text)
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)

// rememberedPath names the hardware, since the nodes of a cluster share a home folder.
func rememberedPath(m *Machine) (string, error) {
	name := fmt.Sprintf("%.80s %.40s %d", m.ModelName, m.ModelType, m.Cores())
	return cachedir.Path("machines", strings.Trim(notAlphanumeric.ReplaceAllString(strings.ToLower(name), "-"), "-")+".yml")
}
