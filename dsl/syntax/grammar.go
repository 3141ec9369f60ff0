package syntax

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// form is one kind of clause.
type form struct {
	// usage shows how it is written.
	usage string
	parse func(*lexer.PeekingLexer) (Stmt, error)
}

// forms holds the clauses by their keyword.
var forms = map[string]form{
	"import": {`import "file.stencil"`, grammar[Import]()},
	"const":  {"const name = value", grammar[Const]()},
	"func":   {"func name(a, b) = value, or func name(a, b) { … }", grammar[Func]()},
	"kernel": {"kernel name(a, b: f64[Y, X], scale: f64 = 1) { … }", grammar[Kernel]()},
	"var":    {"var name: f64[Y, X]", grammar[Var]()},
	"let":    {"let name = value", grammar[Let]()},
	"return": {"return value", grammar[Return]()},
	"forall": {"forall y, x in 1..X step 2 if condition { … }", grammar[Forall]()},
	"repeat": {"repeat count { … }, or repeat t in a..b { … }", grammar[Repeat]()},
	"until":  {"repeat count { … } until condition", grammar[until]()},
	"if":     {"if condition { … } else { … }", grammar[If]()},
	"":       {"field[y, x] = value, one statement to a line", grammar[Simple]()},
}

// grammar returns the parser of T, which is built when it is first used.
func grammar[T any, P interface {
	*T
	Stmt
}]() func(*lexer.PeekingLexer) (Stmt, error) {
	parser := sync.OnceValue(func() *participle.Parser[T] {
		return participle.MustBuild[T](participle.Lexer(definition{}), participle.ParseTypeWith(parseExpr))
	})
	return func(tokens *lexer.PeekingLexer) (Stmt, error) {
		s, err := parser().ParseFromLexer(tokens)
		return P(s), err
	}
}

// explain words an error from f's parser.
func (f form) explain(err error) Error {
	if unexpected, ok := errors.AsType[*participle.UnexpectedTokenError](err); ok {
		t := unexpected.Unexpected
		return Error{t.Pos, fmt.Sprintf("did not expect %s here; write %s", describe(t), f.usage)}
	}
	located, _ := errors.AsType[participle.Error](err)
	return Error{located.Position(), located.Message()}
}

// describe names a token in a message.
func describe(t lexer.Token) string {
	if t.Value == "" || t.Value == "\n" {
		return "the end of the line"
	}
	return strconv.Quote(t.Value)
}

// definition tells participle about our tokens.
type definition struct{}

func (definition) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{"EOF": lexer.EOF, "Ident": identToken, "String": stringToken}
}

func (definition) Lex(name string, r io.Reader) (lexer.Lexer, error) {
	src, err := io.ReadAll(r)
	tokens := tokenList(scan(name, Text(src)))
	return &tokens, err
}

// tokenList is a lexer of tokens that are already scanned.
type tokenList []lexer.Token

func (l *tokenList) Next() (lexer.Token, error) {
	t := (*l)[0]
	*l = (*l)[1:]
	return t, nil
}

// stream returns the tokens of c for a parser.
func (c clause) stream() *lexer.PeekingLexer {
	end := c.end
	end.Type = lexer.EOF
	tokens := tokenList(append(c.tokens, end))
	stream, _ := lexer.Upgrade(&tokens) // a tokenList does not fail
	return stream
}
