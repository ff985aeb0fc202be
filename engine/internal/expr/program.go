package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"

	"orchd/engine/diag"
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.OptionalTypes(), ext.Strings(), ext.Lists(),
		cel.CrossTypeNumericComparisons(true), cel.DefaultUTCTimeZone(true),
	}
	for name, of := range globalTypes {
		options = append(options, cel.Variable(name, of))
	}
	return cel.NewEnv(options...)
})

// A program is the compiled source of an expression, wherever it stands.
type program struct {
	cel.Program
	references []reference
}

func newProgram(source string, pos diag.Pos) (*program, diag.List) {
	env, err := environment()
	if err != nil {
		return nil, diag.List{{Pos: pos, Summary: err.Error()}}
	}
	tree, issues := env.Parse(source)
	if issues.Err() != nil {
		// Whatever follows the first syntax error is its echo.
		message := strings.TrimPrefix(issues.Errors()[0].Message, "Syntax error: ")
		message, _, _ = strings.Cut(message, " expecting {")
		return nil, diag.List{{Pos: pos, Summary: fmt.Sprintf("syntax error in %s: %s", excerpt(source), message)}}
	}
	references := findReferences(tree.NativeRep().Expr())
	if checked, issues := env.Compile(source); issues.Err() == nil {
		tree = checked
	} else if faults := typeFaults(env, issues, source, pos); faults != nil {
		return nil, faults
	}
	compiled, err := env.Program(tree, append(limits(env), cel.CustomDecoratorV2(sortMapLiterals), cel.CustomDecoratorV2(priceInAdvance))...)
	if err != nil {
		return nil, diag.List{{Pos: pos, Summary: fmt.Sprintf("in %s: %v", excerpt(source), err)}}
	}
	return &program{compiled, references}, nil
}

var (
	undeclared = regexp.MustCompile(`^undeclared reference to '([^']*)'`)
	mixedArms  = regexp.MustCompile(`'_\?_:_' applied to '\((bool|dyn),`)
)

func typeFaults(env *cel.Env, issues *cel.Issues, source string, pos diag.Pos) diag.List {
	var faults diag.List
	for _, issue := range issues.Errors() {
		switch match := undeclared.FindStringSubmatch(issue.Message); {
		case match != nil:
			faults.AddHint(pos, diag.Suggest(match[1], declaredNames(env)), "unknown name %q in %s", match[1], excerpt(source))
		case mixedArms.MatchString(issue.Message):
			// The arms of a condition may differ in type, as in `small ? 1 : "25%"`.
		default:
			faults.Add(pos, "in %s: %s", excerpt(source), issue.Message)
		}
	}
	return faults
}

func declaredNames(env *cel.Env) []string {
	names := slices.Sorted(maps.Keys(globalTypes))
	for _, macro := range env.Macros() {
		names = append(names, macro.Function())
	}
	return append(names, slices.Sorted(maps.Keys(env.Functions()))...)
}

// excerpt quotes the start of an expression on one line.
func excerpt(source string) string {
	const limit = 60
	line := []rune(strings.Join(strings.Fields(source), " "))
	if len(line) > limit {
		return "`" + string(line[:limit]) + "...`"
	}
	return "`" + string(line) + "`"
}
