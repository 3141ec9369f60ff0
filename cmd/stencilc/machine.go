package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/probe"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
)

func init() { register("machine", "Measure, list and print machine descriptions.", &machineCmd{}) }

type machineCmd struct {
	Probe machineProbeCmd `cmd:"" help:"Measure this machine, and remember it as the default for --machine."`
	List  machineListCmd  `cmd:"" help:"List this machine's devices and the bundled machines."`
	Show  machineShowCmd  `cmd:"" help:"Print a machine's description, as a machine file."`
}

// busySpread is more than the timings of an idle machine vary.
const busySpread = 0.15

type machineProbeCmd struct {
	Output string        `short:"o" placeholder:"M.yml" help:"Also write the description to this file."`
	Budget time.Duration `placeholder:"45s" help:"Stop after this time, once everything has been measured (default: 45s)."`
	deviceFlags
	jsonFlag
}

func (c *machineProbeCmd) Run(ctx context.Context) error {
	if err := checkAllWritable(c.Output); err != nil {
		return err
	}
	progress, finish := showActivity("probing")
	device := runtime.Options{Target: c.Target, Index: int(c.Device), Threads: int(c.Threads)}
	m, err := probe.Run(ctx, probe.Options{Device: device, Budget: c.Budget, Progress: progress})
	if finish(); err != nil {
		return err
	}
	if m.Spread > busySpread {
		notice("timings varied by %.0f%%, so other work was probably running; probe again when the machine is idle", 100*m.Spread)
	}
	err = c.save(m)
	if c.JSON {
		return errors.Join(err, printJSON(m))
	}
	printf("%s", m.Summary())
	return err
}

// save stores m in each place that it can.
func (c *machineProbeCmd) save(m *machines.Machine) error {
	text, err := m.Marshal()
	if err == nil && c.Output != "" {
		err = atomicfile.WriteFile(c.Output, text)
	}
	path, unremembered := machines.Remember(m)
	if unremembered == nil {
		notice("remembered as the default for --machine, in %s", path)
	}
	return errors.Join(err, unremembered)
}

func sayIfUnread(m *machines.Machine) {
	if m.Unread != nil {
		notice("this machine is estimated, because its probe cannot be read: %v", m.Unread)
	}
}

type machineListCmd struct{ idleTargetFlags }

type listedMachine struct {
	// Name is for --machine. It is empty for a GPU of this machine, which Target and Device select.
	Name   string        `json:"name,omitempty"`
	Target driver.Target `json:"target,omitempty"`
	Device int           `json:"device,omitempty"`
	Model  string        `json:"model"`
	Cores  int           `json:"cores"`
	Origin string        `json:"origin"`
}

func (c *machineListCmd) Run() error {
	var all []listedMachine
	add := func(entry listedMachine, m *machines.Machine) {
		sayIfUnread(m)
		entry.Model, entry.Cores = m.Name(), m.Cores()
		if entry.Origin = cmp.Or(entry.Origin, "probed"); m.Estimated {
			entry.Origin = "estimated"
		}
		all = append(all, entry)
	}
	add(listedMachine{Name: "host", Target: driver.C}, machines.Host())
	for _, target := range []driver.Target{driver.CUDA, driver.OpenCL} {
		devices, _ := runtime.List(target) // a missing target has none, and `devices` says why
		for _, d := range devices {
			add(listedMachine{Target: target, Device: d.Index}, machines.HostGPU(d.Report))
		}
	}
	for _, name := range machines.Bundled() {
		m, err := machines.Open(name)
		if err != nil {
			return err
		}
		add(listedMachine{Name: name, Origin: "bundled"}, m)
	}
	if c.JSON {
		return printJSON(map[string]any{"machines": all})
	}
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MACHINE\tMODEL\tCORES\tORIGIN")
	for _, m := range all {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", cmp.Or(m.Name, fmt.Sprintf("--target %s --device %d", m.Target, m.Device)), m.Model, m.Cores, m.Origin)
	}
	return table.Flush()
}

type machineShowCmd struct {
	Name    string `arg:"" optional:"" help:"A machine file or a bundled machine (default: this machine)."`
	Machine string `short:"m" placeholder:"M.yml" help:"The same, as model and compare spell it."`
	deviceFlags
	jsonFlag
}

func (c *machineShowCmd) Run() error {
	m, err := c.open()
	if err != nil {
		return err
	}
	if sayIfUnread(m); c.JSON {
		return printJSON(m)
	}
	text, err := m.Marshal()
	if err != nil {
		return err
	}
	for line := range strings.Lines(m.Summary()) {
		printf("# %s", line)
	}
	_, err = stdout.Write(text)
	return err
}

func (c *machineShowCmd) open() (*machines.Machine, error) {
	if c.Name != "" && c.Machine != "" {
		return nil, usagef("name one machine, not both %s and %s", c.Name, c.Machine)
	}
	if name := c.Name + c.Machine; name != "" {
		return machines.Open(name)
	}
	device, err := runtime.Open(runtime.Options{Target: c.Target, Index: int(c.Device)})
	if err != nil {
		return nil, err
	}
	defer device.Close()
	return machines.Probed(probe.Estimate(device.Info())), nil
}
