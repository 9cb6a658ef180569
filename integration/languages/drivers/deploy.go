// Deploy the example inline: deploy PROJECT_FOLDER STACK

package main

import (
	"context"
	"log"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
)

// This exits before the example's own main, which expects to be started by Pulumi's Go host.
func init() {
	ctx := context.Background()
	workspace, err := auto.NewLocalWorkspace(ctx, auto.WorkDir(os.Args[1]), auto.Program(program))
	if err != nil {
		log.Fatal(err)
	}
	stack, err := auto.SelectStack(ctx, os.Args[2], workspace)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := stack.Up(ctx); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
