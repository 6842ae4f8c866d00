package manual

import "strings"

// A page is roff being written. Its methods take plain text.
type page struct{ strings.Builder }

// escape keeps the characters that a reader may paste into a shell from becoming typographic ones.
var escape = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`).Replace

func (p *page) macro(name, argument string) {
	p.WriteString(strings.TrimSpace("."+name+" "+escape(argument)) + "\n")
}

func (p *page) text(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, ".") {
			p.WriteString(`\&`)
		}
		p.WriteString(escape(line) + "\n")
	}
}

func (p *page) paragraphs(text string) {
	for i, paragraph := range strings.Split(text, "\n\n") {
		if i > 0 {
			p.macro("PP", "")
		}
		p.text(paragraph)
	}
}

func (p *page) verbatim(text string) {
	p.macro("nf", "")
	p.text(text)
	p.macro("fi", "")
}

func (p *page) example(text string) {
	p.macro("PP", "")
	p.verbatim(text)
}

func (p *page) items(items ...item) {
	for _, item := range items {
		p.macro("TP", "")
		p.macro("B", item.term)
		p.text(item.meaning)
	}
}
