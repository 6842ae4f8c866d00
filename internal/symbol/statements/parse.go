package statements

import (
	"slices"
	"strings"
)

// maxNesting bounds the depth of statements within each other.
const maxNesting = 1000

// A parser links statements as it reads them.
type parser struct {
	tokens     []token
	statements []Statement
	// open has the statements after which the next one may run.
	open  []int
	depth int
	// labels and gotos are by the label's name.
	labels map[string]int
	gotos  map[string][]int
	// breaks and continues are those of the innermost loop or switch. choice is the head of the innermost switch.
	breaks, continues []int
	choice            int
	hasDefault        bool
}

// parse reads a body, with its braces.
func parse(body []token) *Function {
	p := parser{tokens: body, labels: map[string]int{}, gotos: map[string][]int{}, choice: -1}
	p.statement()
	p.add(End, body[len(body)-1:])
	for name, label := range p.labels {
		p.link(p.gotos[name], label)
	}
	return &Function{p.statements}
}

func (p *parser) peek(n int) string {
	if n >= len(p.tokens) {
		return ""
	}
	return p.tokens[n].text
}

func (p *parser) take(n int) []token {
	n = min(n, len(p.tokens))
	taken := p.tokens[:n]
	p.tokens = p.tokens[n:]
	return taken
}

// takeThrough takes the tokens up to and including one that is outside all brackets, or up to the end of the block.
func (p *parser) takeThrough(last string) []token {
	for i := 0; i < len(p.tokens); i = closing(p.tokens, i) + 1 {
		switch p.peek(i) {
		case last:
			return p.take(i + 1)
		case "}":
			return p.take(max(i, 1))
		}
	}
	return p.take(len(p.tokens))
}

// takeHead takes a keyword and the brackets that follow it.
func (p *parser) takeHead() []token {
	open := slices.IndexFunc(p.tokens, func(t token) bool { return t.text == "(" })
	return p.take(closing(p.tokens, max(open, 0)) + 1)
}

func (p *parser) link(from []int, to int) {
	for _, i := range from {
		p.statements[i].next = append(p.statements[i].next, to)
	}
}

// add appends a statement that runs after the open ones, and makes it the only open one.
func (p *parser) add(kind Kind, tokens []token) int {
	s, index := Statement{Kind: kind, tokens: tokens}, len(p.statements)
	if len(tokens) > 0 {
		s.First, s.Last = tokens[0].line, tokens[len(tokens)-1].line
	}
	for i := 1; i < len(tokens); i++ {
		if name := tokens[i-1]; tokens[i].text == "(" && name.isWord && (i > 1 || kind == Simple) {
			isMacro := name.text == strings.ToUpper(name.text)
			s.Calls, s.HasMacro = s.Calls || !isMacro && name.text != "sizeof", s.HasMacro || isMacro
		}
	}
	s.Calls = s.Calls || slices.ContainsFunc(tokens, func(t token) bool { return t.text == "delete" || t.text == "new" })
	s.IsCall = kind == Simple && len(tokens) > 2 && tokens[1].text == "(" && closing(tokens, 1) >= len(tokens)-2
	p.statements = append(p.statements, s)
	p.link(p.open, index)
	p.open = []int{index}
	return index
}

// leave adds a statement after which the next one does not run.
func (p *parser) leave(kind Kind) int {
	index := p.add(kind, p.takeThrough(";"))
	p.open = nil
	return index
}

func (p *parser) statement() {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxNesting {
		p.tokens = nil
	}
	switch p.peek(0) {
	case "", "}":
	case ";", "else": // An else comes first only in the second arm of a #if.
		p.take(1)
	case "{":
		for p.take(1); p.peek(0) != "}" && p.peek(0) != ""; {
			p.statement()
		}
		p.take(1)
	case "if":
		p.conditional()
	case "for", "while", "do":
		p.loop()
	case "switch":
		p.choose()
	case "try":
		p.attempt()
	case "return", "co_return":
		p.leave(Return)
	case "throw":
		p.leave(Simple)
	case "break":
		p.breaks = append(p.breaks, p.leave(Jump))
	case "continue":
		p.continues = append(p.continues, p.leave(Jump))
	case "goto":
		name := p.peek(1)
		p.gotos[name] = append(p.gotos[name], p.leave(Jump))
	case "case", "default":
		p.option()
	default:
		p.other()
	}
}

// other reads a label, a macro that opens a loop, or a simple statement.
func (p *parser) other() {
	afterArguments := 0
	if p.tokens[0].isWord && p.peek(1) == "(" {
		afterArguments = closing(p.tokens, 1) + 1
	}
	switch {
	case p.tokens[0].isWord && p.peek(1) == ":":
		p.labels[p.take(2)[0].text] = p.add(Jump, nil)
	case afterArguments > 0 && p.peek(afterArguments) == "{":
		p.loop()
	case afterArguments > 0 && afterArguments < len(p.tokens) && p.tokens[afterArguments].isWord:
		p.add(Simple, p.take(afterArguments)) // A macro that brings its own semicolon.
	default:
		p.add(Simple, p.takeThrough(";"))
	}
}

func (p *parser) conditional() {
	head := p.add(Condition, p.takeHead())
	p.statement()
	afterThen := p.open
	p.open = []int{head}
	if p.peek(0) == "else" {
		p.take(1)
		p.statement()
	}
	p.open = slices.Concat(afterThen, p.open)
}

func (p *parser) loop() {
	outerBreaks, outerContinues := p.breaks, p.continues
	p.breaks, p.continues = nil, nil
	var head []token
	var test int
	if p.peek(0) == "do" {
		p.take(1)
		start := p.add(Jump, nil)
		p.statement()
		p.open, head = slices.Concat(p.open, p.continues), p.takeHead()
		test = p.add(Condition, head)
		p.link(p.open, start)
	} else {
		head = p.takeHead()
		test = p.add(Condition, head)
		p.statement()
		p.link(slices.Concat(p.open, p.continues), test)
	}
	p.open = p.breaks
	if !isEndless(head) {
		p.open = append(p.open, test)
	}
	p.breaks, p.continues = outerBreaks, outerContinues
}

func isEndless(head []token) bool {
	text := ""
	for _, t := range head[:min(len(head), 6)] {
		text += t.text
	}
	return text == "for(;;)" || text == "while(1)" || text == "while(true)"
}

func (p *parser) choose() {
	outerBreaks, outerChoice, outerDefault := p.breaks, p.choice, p.hasDefault
	p.breaks, p.choice, p.hasDefault = nil, p.add(Condition, p.takeHead()), false
	p.open = nil
	p.statement()
	p.open = slices.Concat(p.open, p.breaks)
	if !p.hasDefault {
		p.open = append(p.open, p.choice)
	}
	p.breaks, p.choice, p.hasDefault = outerBreaks, outerChoice, outerDefault
}

func (p *parser) option() {
	p.hasDefault = p.hasDefault || p.peek(0) == "default"
	p.takeThrough(":")
	if p.choice >= 0 {
		p.open = append(p.open, p.choice)
	}
	p.add(Jump, nil)
}

// attempt reads a try block. No statement leads to its handlers.
func (p *parser) attempt() {
	p.take(1)
	p.statement()
	for p.peek(0) == "catch" {
		others := p.open
		p.open = nil
		p.add(Simple, p.takeHead())
		p.statement()
		p.open = slices.Concat(others, p.open)
	}
}
