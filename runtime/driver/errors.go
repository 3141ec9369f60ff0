package driver

import (
	"errors"
	"fmt"

	"github.com/stencilc/stencilc/ir/loop"
)

// MissingError says that this machine lacks a target or a device.
type MissingError struct {
	Target Target `json:"target"`
	// Cause says what was not found, and Remedy what to install or to do.
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// NoSuchDevice says that the target is there, but has fewer devices.
	NoSuchDevice bool `json:"-"`
}

func (e *MissingError) Error() string {
	return fmt.Sprintf("target %s is not available: %s; %s", e.Target, e.Cause, e.Remedy)
}

// NoSuchDevice is the error for a device number that is not below count.
func NoSuchDevice(target Target, index, count int) error {
	return &MissingError{
		Target: target,
		Cause:  fmt.Sprintf("there is no device %d among its %d, which are numbered from 0", index, count),
		Remedy: "see `stencilc devices`",

		NoSuchDevice: true,
	}
}

// LimitError says that a device cannot run some code, but may run a plan that is made for lesser Hardware.
type LimitError struct {
	Hardware loop.Hardware
	// Cause is the driver's own refusal, if there was one.
	Cause error
}

func (e *LimitError) Error() string {
	return errors.Join(e.Cause, fmt.Errorf("this kernel's work-groups can have at most %d threads and %d bytes of local memory",
		e.Hardware.GroupThreads, e.Hardware.SharedBytes)).Error()
}

// ErrOutOfMemory is wrapped by the error of an allocation that cannot fit.
var ErrOutOfMemory = errors.New("out of memory")

// ErrUnknown says that an expression has no value until the kernel runs.
var ErrUnknown = errors.New("the value is not known before the kernel runs")

// OutOfMemory is the error for bytes that do not fit on the named device.
func OutOfMemory(bytes int64, device string) error {
	return fmt.Errorf("%w: no room for %.4g GiB on %s", ErrOutOfMemory, float64(bytes)/(1<<30), device)
}
