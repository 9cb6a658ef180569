// Command typecheck checks the types of every package of the Go module in a folder.
// For a whole SDK that takes seconds, where the compiler takes many minutes.
//
//	typecheck FOLDER
package main

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// module imports its own packages from source, and the others from what the compiler exports.
type module struct {
	files    *token.FileSet
	folders  map[string]string
	checked  map[string]*types.Package
	compiled types.Importer
}

func main() {
	check(os.Chdir(os.Args[1]))
	files := token.NewFileSet()
	m := module{files, map[string]string{}, map[string]*types.Package{}, importer.ForCompiler(files, "gc", export)}
	for line := range strings.Lines(list("-f", "{{.ImportPath}} {{.Dir}}", "./...")) {
		path, folder, _ := strings.Cut(strings.TrimSpace(line), " ")
		m.folders[path] = folder
	}
	if len(m.folders) == 0 {
		log.Fatal("the module has no packages")
	}
	for path := range m.folders {
		_, err := m.Import(path)
		check(err)
	}
}

func (m module) Import(path string) (*types.Package, error) {
	folder, isOwn := m.folders[path]
	if !isOwn {
		return m.compiled.Import(path)
	}
	if m.checked[path] == nil {
		pkg, err := (&types.Config{Importer: m}).Check(path, m.files, m.parse(folder), nil)
		check(err)
		m.checked[path] = pkg
	}
	return m.checked[path], nil
}

func (m module) parse(folder string) (parsed []*ast.File) {
	sources, err := filepath.Glob(filepath.Join(folder, "*.go"))
	check(err)
	for _, source := range sources {
		file, err := parser.ParseFile(m.files, source, nil, parser.SkipObjectResolution)
		check(err)
		parsed = append(parsed, file)
	}
	return parsed
}

func export(path string) (io.ReadCloser, error) {
	return os.Open(list("-export", "-f", "{{.Export}}", path))
}

func list(arguments ...string) string {
	command := exec.Command("go", append([]string{"list", "-buildvcs=false"}, arguments...)...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	check(err)
	return strings.TrimSpace(string(output))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
