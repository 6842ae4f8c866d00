package valgrind

import (
	"encoding/xml"
	"iter"
	"strings"
)

// An xmlDocument is a document of Valgrind's XML protocol 4.
type xmlDocument struct {
	XMLName  xml.Name  `xml:"valgrindoutput"`
	Version  int       `xml:"protocolversion"`
	Protocol string    `xml:"protocoltool"`
	Preamble []string  `xml:"preamble>line"`
	PID      int       `xml:"pid"`
	PPID     int       `xml:"ppid"`
	Tool     string    `xml:"tool"`
	Comment  string    `xml:"usercomment,omitempty"`
	ToolArgv xmlArgv   `xml:"args>vargv"`
	Argv     xmlArgv   `xml:"args>argv"`
	Events   []any     // Statuses, errors and a fatal signal, in the order in which they happened.
	Errors   xmlCounts `xml:"errorcounts"`
	Used     xmlCounts `xml:"suppcounts"`
}

type xmlArgv struct {
	Exe  string   `xml:"exe"`
	Args []string `xml:"arg"`
}

type xmlStatus struct {
	XMLName xml.Name `xml:"status"`
	State   string   `xml:"state"`
	Time    string   `xml:"time"`
}

type xmlSignal struct {
	XMLName xml.Name `xml:"fatal_signal"`
	Thread  int      `xml:"tid"`
	Number  int      `xml:"signo"`
	Name    string   `xml:"signame"`
	Stack   xmlStack `xml:"stack"`
}

type xmlError struct {
	XMLName     xml.Name        `xml:"error"`
	Unique      string          `xml:"unique"`
	Thread      int             `xml:"tid"`
	Kind        string          `xml:"kind"`
	What        string          `xml:"what,omitempty"`
	Leak        *xmlLeak        `xml:"xwhat"`
	Stack       xmlStack        `xml:"stack"`
	Aux         []any           // Remarks, each of which may be followed by a stack.
	Suppression *xmlSuppression `xml:"suppression"`
}

type xmlAux struct {
	XMLName xml.Name `xml:"auxwhat"`
	Escaped string   `xml:",innerxml"`
}

// newAux leaves an apostrophe as it is, because scripts search Valgrind's XML for words such as free'd.
func newAux(text string) xmlAux {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text))
	return xmlAux{Escaped: strings.ReplaceAll(escaped.String(), "&#39;", "'")}
}

type xmlAuxStack struct {
	XMLName xml.Name   `xml:"stack"`
	Frames  []xmlFrame `xml:"frame"`
}

// An xmlSequence is elements that follow one another, with none around them.
type xmlSequence iter.Seq[any]

// MarshalXML implements [xml.Marshaler].
func (s xmlSequence) MarshalXML(encoder *xml.Encoder, _ xml.StartElement) error {
	for element := range s {
		if err := encoder.Encode(element); err != nil {
			return err
		}
	}
	return nil
}

type xmlLeak struct {
	Text   string `xml:"text"`
	Bytes  uint64 `xml:"leakedbytes"`
	Blocks uint64 `xml:"leakedblocks"`
}

type xmlStack struct {
	Frames []xmlFrame `xml:"frame"`
}

type xmlFrame struct {
	Address  string `xml:"ip"`
	Module   string `xml:"obj,omitempty"`
	Function string `xml:"fn,omitempty"`
	Dir      string `xml:"dir,omitempty"`
	File     string `xml:"file,omitempty"`
	Line     int    `xml:"line,omitempty"`
}

type xmlSuppression struct {
	Name   string       `xml:"sname"`
	Kind   string       `xml:"skind"`
	Aux    string       `xml:"skaux,omitempty"`
	Frames []xmlPattern `xml:"sframe"`
	Raw    struct {
		Text string `xml:",cdata"`
	} `xml:"rawtext"`
}

type xmlPattern struct {
	Function string `xml:"fun,omitempty"`
	Module   string `xml:"obj,omitempty"`
}

type xmlCounts struct {
	Pairs []xmlPair `xml:"pair"`
}

type xmlPair struct {
	Count  uint64 `xml:"count"`
	Unique string `xml:"unique,omitempty"`
	Name   string `xml:"name,omitempty"`
}
