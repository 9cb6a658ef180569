// Command gofields tells which JSON fields of the Kubernetes API's structs are pointers, which OpenAPI does not.
//
// Its arguments are pairs: a package's import path and the folder of its source. It prints a JSON object that maps
// "PATH.Struct" to the struct's own fields and to the structs that it inlines.
package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
)

type Struct struct {
	IsPointer map[string]bool `json:"isPointer"`
	Inlines   []string        `json:"inlines"`
}

func main() {
	structs := map[string]Struct{}
	for args := os.Args[1:]; len(args) >= 2; args = args[2:] {
		sources, err := filepath.Glob(filepath.Join(args[1], "*.go"))
		check(err)
		for _, source := range sources {
			if !strings.HasSuffix(source, "_test.go") && !strings.Contains(filepath.Base(source), "generated") {
				file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
				check(err)
				collect(args[0], file, structs)
			}
		}
	}
	check(json.NewEncoder(os.Stdout).Encode(structs))
}

func collect(pkg string, file *ast.File, structs map[string]Struct) {
	ast.Inspect(file, func(node ast.Node) bool {
		if spec, ok := node.(*ast.TypeSpec); ok {
			if body, ok := spec.Type.(*ast.StructType); ok {
				structs[pkg+"."+spec.Name.Name] = describe(pkg, file, body)
			} else { // a type declared as another has the fields of that one
				structs[pkg+"."+spec.Name.Name] = Struct{map[string]bool{}, []string{qualified(pkg, file, spec.Type)}}
			}
		}
		_, isFunction := node.(*ast.FuncDecl)
		return !isFunction
	})
}

func describe(pkg string, file *ast.File, body *ast.StructType) Struct {
	described := Struct{IsPointer: map[string]bool{}, Inlines: []string{}}
	for _, field := range body.Fields.List {
		if name := jsonName(field); name != "" {
			_, described.IsPointer[name] = field.Type.(*ast.StarExpr)
		} else if field.Names == nil {
			described.Inlines = append(described.Inlines, qualified(pkg, file, field.Type))
		}
	}
	return described
}

func jsonName(field *ast.Field) string {
	if field.Tag == nil {
		return ""
	}
	name, _, _ := strings.Cut(reflect.StructTag(unquote(field.Tag)).Get("json"), ",")
	return name
}

// qualified turns `TypeMeta` or `metav1.TypeMeta` into "PATH.TypeMeta".
func qualified(pkg string, file *ast.File, typ ast.Expr) string {
	switch typ := typ.(type) {
	case *ast.Ident:
		return pkg + "." + typ.Name
	case *ast.SelectorExpr:
		for _, imported := range file.Imports {
			name := path.Base(unquote(imported.Path))
			if imported.Name != nil {
				name = imported.Name.Name
			}
			if name == typ.X.(*ast.Ident).Name {
				return unquote(imported.Path) + "." + typ.Sel.Name
			}
		}
	}
	return ""
}

func unquote(literal *ast.BasicLit) string {
	text, err := strconv.Unquote(literal.Value)
	check(err)
	return text
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
