// Command gensdk writes a Python, TypeScript or Go SDK with Pulumi's own generators, where no language host is at hand.
//
//	gensdk LANGUAGE SCHEMA FOLDER
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	golang "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: gensdk python|nodejs|go SCHEMA FOLDER")
	}
	files, err := generate(os.Args[1], bind(os.Args[2]))
	check(err)
	for name, content := range files {
		path := filepath.Join(os.Args[3], name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, content, 0o644))
	}
}

func bind(path string) *schema.Package {
	text, err := os.ReadFile(path)
	check(err)
	var spec schema.PackageSpec
	check(json.Unmarshal(text, &spec))
	pkg, diagnostics, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	check(err)
	if diagnostics.HasErrors() {
		log.Fatal(diagnostics)
	}
	return pkg
}

func generate(language string, pkg *schema.Package) (map[string][]byte, error) {
	switch language {
	case "python":
		return python.GeneratePackage("gensdk", pkg, nil, nil)
	case "nodejs":
		return nodejs.GeneratePackage("gensdk", pkg, nil, nil, false, nil)
	case "go":
		return golang.GeneratePackage("gensdk", pkg, nil)
	}
	return nil, fmt.Errorf("there is no generator for %q", language)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
