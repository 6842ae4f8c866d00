package main

import "github.com/spf13/cobra"

func newWhatis() *cobra.Command { return &cobra.Command{Use: "whatis"} }
