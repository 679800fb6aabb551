package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/internal/atomicfile"
)

// manualCommand is for the Makefile, and so is hidden.
func manualCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "manual", Short: "Write documentation from the commands' help", Hidden: true}
	cmd.AddCommand(&cobra.Command{
		Use:   "man DIRECTORY",
		Short: "Write a man page for each command",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			cmd.Root().DisableAutoGenTag = true
			header := &doc.GenManHeader{Section: "1", Source: "wiresum", Manual: "wiresum manual"}
			return doc.GenManTree(cmd.Root(), header, args[0])
		},
	}, &cobra.Command{
		Use:   "reference FILE",
		Short: "Write all commands and flags as one page of Markdown",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return atomicfile.Write(args[0], []byte(reference(cmd.Root())))
		},
	})
	return cmd
}

const referenceIntroduction = "<!-- Written by \"make manual\" from the commands' help. Do not edit. -->\n" +
	"# Commands and flags\n\n" +
	"Each command says more under `--help`, and those that report take `--json`. " +
	"Results go to standard output, and progress and warnings to standard error. " +
	"The exit code is 1 for a failed check, and 2 for a usage or input error.\n"

// reference lists the flags of each command. Those that many have alike stand once, at the end.
func reference(root *cobra.Command) string {
	const sharedFrom = 5 // commands
	uses := map[string]int{}
	for _, cmd := range commands(root) {
		for _, flag := range ownFlags(cmd) {
			uses[flagRow(flag)]++
		}
	}
	var page strings.Builder
	var shared []string
	page.WriteString(referenceIntroduction)
	for _, cmd := range commands(root) {
		if cmd.HasAvailableSubCommands() && !cmd.HasAvailableLocalFlags() {
			continue
		}
		usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		fmt.Fprintf(&page, "\n## %s\n\n`%s`\n\n%s.\n", cmd.CommandPath(), usage, cmd.Short)
		var rows, names []string
		for _, flag := range ownFlags(cmd) {
			row := flagRow(flag)
			if uses[row] < sharedFrom {
				rows = append(rows, row)
				continue
			}
			if names = append(names, "`--"+flag.Name+"`"); !slices.Contains(shared, row) {
				shared = append(shared, row)
			}
		}
		page.WriteString(flagTable(rows))
		if names != nil {
			fmt.Fprintf(&page, "\n[Shared flags](#shared-flags): %s.\n", strings.Join(names, ", "))
		}
	}
	return page.String() + "\n## Shared flags\n" + flagTable(shared)
}

func ownFlags(cmd *cobra.Command) (flags []*pflag.Flag) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Name != "help" {
			flags = append(flags, flag)
		}
	})
	return flags
}

func flagRow(flag *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(flag)
	name := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.NoOptDefVal != "" && value != "" {
		name = fmt.Sprintf("--%s[=%s]", flag.Name, value)
	}
	if flag.Shorthand != "" {
		name += ", -" + flag.Shorthand
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		usage += fmt.Sprintf(" (default `%s`)", flag.DefValue)
	}
	escape := strings.NewReplacer("|", `\|`).Replace
	return fmt.Sprintf("| `%s` | %s |\n", escape(name), escape(usage))
}

func flagTable(rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + strings.Join(rows, "")
}
