package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const completionCommand = "completion"

func init() {
	register(completionCommand, "Print a script that completes commands in a shell.", &completionCmd{})
}

type completionCmd struct {
	Shell string   `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	After bool     `hidden:"" help:"In place of the script, list what may follow the words. The scripts ask this."`
	Words []string `arg:"" optional:"" hidden:""`
}

// completionScripts fall back on file names where stencilc offers nothing that fits.
var completionScripts = map[string]string{
	"bash": `_stencilc() {
    local words
    words=$(stencilc completion bash --after -- "${COMP_WORDS[@]:1:COMP_CWORD}")
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}")
}
complete -o default -F _stencilc stencilc
`,
	"zsh": `#compdef stencilc
_stencilc() {
    compadd -- $(stencilc completion zsh --after -- "${(@)words[2,CURRENT]}") || _files
}
compdef _stencilc stencilc
`,
	"fish": `complete -c stencilc -a '(stencilc completion fish --after -- (commandline -opc)[2..] (commandline -ct))'
`,
}

func (c *completionCmd) Run(ctx *kong.Context) error {
	text := completionScripts[c.Shell]
	if c.After && len(c.Words) > 0 {
		text = strings.Join(completions(ctx.Model.Node, c.Words), "\n") + "\n"
	}
	_, err := fmt.Fprint(stdout, text)
	return err
}

// completions lists what the last of words may become.
func completions(command *kong.Node, words []string) (offers []string) {
	before, current := words[:len(words)-1], words[len(words)-1]
	for _, word := range before {
		if i := slices.IndexFunc(command.Children, func(n *kong.Node) bool { return n.Name == word }); i >= 0 {
			command = command.Children[i]
		}
	}
	for _, flag := range slices.Concat(command.AllFlags(true)...) {
		if len(before) > 0 && before[len(before)-1] == "--"+flag.Name && flag.Enum != "" {
			return flag.EnumSlice()
		}
		if strings.HasPrefix(current, "-") {
			offers = append(offers, "--"+flag.Name)
		}
	}
	for _, child := range command.Children {
		offers = append(offers, child.Name)
	}
	return offers
}
