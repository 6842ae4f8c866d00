package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memtrack/internal/app/options"
)

func newCompletion() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print the script that makes a shell complete collect's arguments",
		Long: `Print the script that makes a shell complete collect's arguments.

The packages and make install put these scripts where shells look for them.`,
		Example: `  source <(collect completion bash)
  collect completion fish | source`,
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(command *cobra.Command, words []string) error {
			switch root, out := command.Root(), command.OutOrStdout(); strings.Join(words, " ") {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return errors.New("completion needs one shell; name bash, zsh or fish")
		},
	}
}

// completeValue offers what a flag's placeholder stands for.
func completeValue(flag options.Flag) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch flag.Placeholder {
		case "FILE", "PATH", "GLOB":
			return nil, cobra.ShellCompDirectiveDefault
		case "DIR":
			return nil, cobra.ShellCompDirectiveFilterDirs
		case "KINDS":
			return completeList(typed, flag.Completions), cobra.ShellCompDirectiveNoFileComp
		case "FORMAT[=PATH]":
			offers := flag.Completions
			if format, path, hasPath := strings.Cut(typed, "="); hasPath {
				offers = completePath(format+"=", path)
			}
			return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return flag.Completions, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeList offers the words that a comma-separated list does not have yet.
func completeList(typed string, words []string) (offers []string) {
	done := typed[:strings.LastIndexByte(typed, ',')+1]
	for _, word := range words {
		standsAlone := word == "all" || word == "none"
		if done == "" || !standsAlone && !slices.Contains(strings.Split(done, ","), word) {
			offers = append(offers, done+word)
		}
	}
	return offers
}

// completePath completes a path in the middle of a word, which shells will not do themselves.
func completePath(prefix, typed string) (offers []string) {
	directory, start := filepath.Split(typed)
	entries, _ := os.ReadDir(directory + ".")
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		offers = append(offers, prefix+directory+name)
	}
	return offers
}
