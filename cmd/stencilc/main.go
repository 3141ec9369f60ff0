// Command stencilc compiles, runs, measures and models stencil programs.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/runtime/driver"
)

// The exit statuses.
const (
	exitError       = 1
	exitUsage       = 2
	exitMissing     = 3
	exitInterrupted = 130
)

// commands holds what each command's file has registered.
var commands []command

type command struct {
	name   string
	option kong.Option
}

// register adds a command: a pointer to a struct of flags whose Run method may take a [context.Context].
func register(name, help string, flags any, tags ...string) {
	commands = append(commands, command{name, kong.DynamicCommand(name, help, "", flags, tags...)})
}

// commandsFor returns the commands that args may need. Describing each takes the parser some time.
func commandsFor(args []string) (options []kong.Option) {
	for _, c := range commands {
		if len(args) > 0 && args[0] == c.name && c.name != completionCommand {
			return []kong.Option{c.option}
		}
		options = append(options, c.option)
	}
	return options
}

func main() {
	// Compiling makes much garbage and keeps little. This puts off each collection, and is never
	// touched, so it takes no memory itself.
	headroom := make([]byte, 16<<20)
	cpu.Pin()
	status := execute(os.Args[1:])
	runtime.KeepAlive(headroom)
	os.Exit(status)
}

// execute runs a command line and returns its exit status.
func execute(args []string) (status int) {
	defer func() {
		if cause := recover(); cause != nil {
			status = report(internalError(cause))
		}
	}()
	ctx := interruptible()
	if len(args) > 0 && (args[0] == "help" || args[0] == "version") { // as the go command spells them
		args = append(args[1:], "--"+args[0])
	}
	var global struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	parser := kong.Must(&global, append(commandsFor(args),
		kong.Name("stencilc"),
		kong.Description("Compile stencil programs for CPUs and GPUs, run them, and predict and measure their speed."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"version": "stencilc " + version()},
		kong.BindFor(ctx),
		kong.Writers(stdout, os.Stderr),
		kong.Exit(func(status int) { os.Exit(cmp.Or(report(stdout.err), status)) }),
	)...)
	if len(args) == 0 {
		parser.Stdout, parser.Exit, args = os.Stderr, func(int) { os.Exit(exitUsage) }, []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		return reportAlone(cmp.Or[error](stdout.err, usageError{err}))
	}
	if err = parsed.Run(); err == nil {
		err = stdout.err
	}
	if status, ok := errors.AsType[reported](err); ok {
		return int(status)
	}
	if err != nil {
		err = cmp.Or(ctx.Err(), err) // Ctrl-C reaches the C compiler too, and its death is no news
	}
	return report(err)
}

// interruptible returns a context that ends on Ctrl-C. A command that is deep in one long sweep
// cannot notice that, so the process ends a moment later in any case.
func interruptible() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop()
		time.Sleep(time.Second)
		os.Exit(reportAlone(context.Canceled))
	})
	return ctx
}

// report prints err, if there is one, and returns its exit status.
func report(err error) int {
	var (
		usage   usageError
		missing *driver.MissingError
	)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		notice("interrupted")
		return exitInterrupted
	case errors.As(err, &usage):
		notice("%v\nRun with --help for usage.", usage)
		return exitUsage
	case errors.As(err, &missing):
		notice("%v", missing)
		return exitMissing
	}
	printError(err)
	return exitError
}

// usageError is a command line that is wrong whatever the files hold.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// internalError stands in for a panic.
func internalError(cause any) error {
	if os.Getenv("STENCILC_DEBUG") != "" {
		return fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
	}
	return fmt.Errorf("internal error: %v\nThis is a bug in stencilc. Set STENCILC_DEBUG=1 for a trace to report", cause)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
