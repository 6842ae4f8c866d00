package page

// A document is the JSON inside a page. web/types.d.ts declares the same for the scripts, and nothing else reads it.
type document struct {
	Sampled  bool     `json:"sampled"`
	Errors   []string `json:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Leaks and Findings come before the chosen process, and Sections after it. The title of Leaks counts them.
	Leaks     *block    `json:"leaks,omitempty"`
	Findings  []section `json:"findings,omitempty"`
	Sections  []section `json:"sections,omitempty"`
	Processes []process `json:"processes,omitempty"`
	// First is the index of the process that the page opens on.
	First  int    `json:"first"`
	Stacks stacks `json:"stacks"`
}

// A process is one choice of the picker. A comparison has one, which stands for both runs.
type process struct {
	Command string `json:"command"`
	Facts   string `json:"facts"`
	// Name, Parent and Row are set if there are several processes. Parent is the index of an earlier one, and Row is the
	// line in the picker.
	Name     string    `json:"name,omitempty"`
	Parent   *int      `json:"parent,omitempty"`
	Row      []cell    `json:"row,omitempty"`
	Totals   []total   `json:"totals"`
	Profile  profile   `json:"profile"`
	Sections []section `json:"sections,omitempty"`
}

type total struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Note  string `json:"note,omitempty"`
	Tone  tone   `json:"tone,omitempty"`
}

// A tone is a class of the style sheet.
type tone string

const (
	bad  tone = "bad"
	warn tone = "warn"
	good tone = "good"
)

type profile struct {
	// Notes say what is missing from the profile.
	Notes []string `json:"notes,omitempty"`
	Sites sites    `json:"sites"`
	// Spaces and Actors hold the names that Sites refer to. The heap is space 0.
	Spaces   []string `json:"spaces"`
	Actors   []string `json:"actors,omitempty"`
	Timeline *chart   `json:"timeline,omitempty"`
	// Sizes are those of [model.Profile].
	Sizes *amounts `json:"sizes,omitempty"`
}

// sites has a column per field, which takes much less JSON than an object per site.
type sites struct {
	Call []int32 `json:"call"`
	// Culprit is the frame that names the site: past malloc and its wrappers, and the user's if any is.
	Culprit []int32  `json:"culprit"`
	Space   []int    `json:"space"`
	Actor   []int    `json:"actor"`
	Growth  []uint64 `json:"growth"`
	// Amounts lacks the measures that are not known. In a comparison they are the later run's.
	Amounts map[string]*amounts `json:"amounts"`
	Before  map[string]*amounts `json:"before,omitempty"`
}

type amounts struct {
	Bytes  []uint64 `json:"bytes"`
	Blocks []uint64 `json:"blocks"`
}

// stacks is the tree of calls that all parts of a page share.
type stacks struct {
	Functions []function `json:"functions"`
	Frames    []frame    `json:"frames"`
	// Call i is of frame CallFrame[i], and its caller is call i-CallerDistance[i]. An outermost call has the distance 0.
	CallFrame      []int32 `json:"callFrame"`
	CallerDistance []int32 `json:"callerDistance"`
}

type function struct {
	Name string `json:"name"`
	// Full is set where it says more than Name.
	Full   string `json:"full,omitempty"`
	Module string `json:"module,omitempty"`
	// File is set if another file has a function of this name.
	File string `json:"file,omitempty"`
	// Role is "own", "library", "allocator", or "note" for a remark in place of a function.
	Role string `json:"role"`
}

type frame struct {
	Function int    `json:"function"`
	Place    string `json:"place,omitempty"`
	// Brief is Place with no more of the path than tells the file from the page's others, where that is shorter.
	Brief   string `json:"brief,omitempty"`
	Inlined bool   `json:"inlined,omitempty"`
	Source  string `json:"source,omitempty"`
	// Stale is set if the source file is newer than the build.
	Stale bool `json:"stale,omitempty"`
}

type section struct {
	Title  string  `json:"title"`
	Blocks []block `json:"blocks"`
}

// A block has a title and a note, either of which may be empty, and at most one of the rest.
type block struct {
	Title    string    `json:"title,omitempty"`
	Note     string    `json:"note,omitempty"`
	Findings []finding `json:"findings,omitempty"`
	Table    *table    `json:"table,omitempty"`
	Chart    *chart    `json:"chart,omitempty"`
	Layout   *layout   `json:"layout,omitempty"`
}

// A finding is a card, such as that of a leak.
type finding struct {
	Title string `json:"title"`
	Tone  tone   `json:"tone,omitempty"`
	ID    string `json:"id,omitempty"`
	// Tags stand for some of the Details while the card is closed.
	Tags []string `json:"tags,omitempty"`
	// Whose names the processes, if the run has several.
	Whose string `json:"whose,omitempty"`
	// Processes has the indexes of the processes that have a leak, if the page has several.
	Processes []int    `json:"processes,omitempty"`
	Details   []string `json:"details,omitempty"`
	// Traces is never empty. The card is named after the culprit of the first.
	Traces []trace `json:"traces"`
	Chain  *chain  `json:"chain,omitempty"`
	// Held lists the blocks that are lost with this leak's.
	Held *block `json:"held,omitempty"`
}

// A trace is a stack with the lines above and below it.
type trace struct {
	Heading string `json:"heading,omitempty"`
	// Loss is set on the stack at which the last pointer went.
	Loss  bool     `json:"loss,omitempty"`
	Stack *stack   `json:"stack"`
	Notes []string `json:"notes,omitempty"`
	// Command is set on the allocation that a sweep made fail, and repeats that.
	Command string `json:"command,omitempty"`
}

// A stack first shows its Rows. If it is Folded, the reader can open every frame from Call outward.
type stack struct {
	Call    int32      `json:"call"`
	Culprit int32      `json:"culprit"`
	Rows    []stackRow `json:"rows"`
	Folded  bool       `json:"folded,omitempty"`
}

type stackRow struct {
	Frame int32  `json:"frame"`
	Note  string `json:"note,omitempty"`
}

// A chain is the pointers that keep a block alive, root first.
type chain struct {
	Title string   `json:"title"`
	Links []string `json:"links"`
}

type table struct {
	Columns []string   `json:"columns"`
	Rows    []tableRow `json:"rows"`
}

// A tableRow opens to show its stack, if it has one.
type tableRow struct {
	Cells []cell `json:"cells"`
	Stack *stack `json:"stack,omitempty"`
}

type cell struct {
	Text string `json:"text"`
	// Value is set in a column of numbers, which sorts by it.
	Value *float64 `json:"value,omitempty"`
	// Share, from 0 to 1, is drawn as a bar.
	Share float64 `json:"share,omitempty"`
}

// A chart plots bytes.
type chart struct {
	// Axis is "seconds" or "iterations".
	Axis   string    `json:"axis"`
	X      []float64 `json:"x"`
	Series []series  `json:"series"`
	Peak   *point    `json:"peak,omitempty"`
}

type series struct {
	Name string `json:"name"`
	// Style is "heap", "highest" or "resident". A resident size of 0 is a gap.
	Style string   `json:"style"`
	Y     []uint64 `json:"y"`
}

type point struct {
	X float64 `json:"x"`
	Y uint64  `json:"y"`
}

// A layout is a struct drawn across its cache lines. Lines that no sample touched may be left out.
type layout struct {
	LineSize uint64       `json:"lineSize"`
	Lines    []layoutLine `json:"lines"`
}

type layoutLine struct {
	Offset uint64  `json:"offset"`
	Share  string  `json:"share"`
	Pieces []piece `json:"pieces"`
}

// A piece is the part of a member that lies in one cache line.
type piece struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
	Start  uint64 `json:"start"`
	Size   uint64 `json:"size"`
	// Heat is the member's samples divided by those of the hottest member.
	Heat float64 `json:"heat"`
}
