package main

import "github.com/spf13/cobra"

func newInventory() *cobra.Command { return &cobra.Command{Use: "inventory"} }
