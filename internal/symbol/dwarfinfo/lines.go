package dwarfinfo

import (
	"path"
	"sort"

	"memtrack/internal/symbol/span"
)

// The opcodes of a line program that change an address, a file or a line.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineConstAddPC     = 8
	lineFixedAdvancePC = 9

	lineEndSequence = 1
	lineSetAddress  = 2
)

// The columns of a DWARF 5 table of directories or files.
const (
	columnPath      = 1
	columnDirectory = 2
)

// A lineTable maps the addresses of one unit to source lines.
type lineTable struct {
	directories []string // The first is the compiler's working directory, and the others may be relative to it.
	files       []sourceFile
	sequences   [][]row
	index       span.Index
}

type sourceFile struct {
	name      string
	directory uint64
}

type row struct {
	address    uint64
	file, line uint32
}

// A lineProgram holds the constants that give special opcodes their meaning.
type lineProgram struct {
	step, lineRange uint64
	lineBase        int8
	// operands has the number of operands of each standard opcode, and of the unused opcode 0.
	operands []byte
}

func (u *unit) lineTable() *lineTable {
	if u.lines == nil {
		u.lines = new(lineTable)
		if root := u.root(); root.values[slotStmtList].present() {
			u.lines.read(root)
		}
	}
	return u.lines
}

func (t *lineTable) find(address uint64) (file string, line int) {
	s, ok := t.index.Narrowest(address)
	if !ok {
		return "", 0
	}
	rows := t.sequences[s.ID]
	after := sort.Search(len(rows), func(i int) bool { return rows[i].address > address })
	r := rows[max(after, 1)-1]
	return t.path(uint64(r.file)), int(r.line)
}

func (t *lineTable) path(file uint64) string {
	if file >= uint64(len(t.files)) || t.files[file].name == "" {
		return ""
	}
	name, directory := t.files[file].name, t.files[file].directory
	if !path.IsAbs(name) && directory < uint64(len(t.directories)) {
		if name = path.Join(t.directories[directory], name); !path.IsAbs(name) && directory != 0 {
			name = path.Join(t.directories[0], name)
		}
	}
	return path.Clean(name)
}

func (t *lineTable) read(root *entry) {
	c := at(root.unit.data.line, root.number(slotStmtList))
	end, offsetSize := c.extent()
	sizes := encoding{version: c.fixed(2), addressSize: 8, offsetSize: offsetSize}
	if sizes.version >= 5 {
		c.skip(2) // The sizes of addresses and segment selectors.
	}
	headerLength := c.fixed(offsetSize)
	start := c.pos + headerLength
	program := lineProgram{step: c.fixed(1)}
	if sizes.version >= 4 {
		c.skip(1) // Operations per instruction, for VLIW processors.
	}
	c.skip(1) // The default of is_stmt.
	program.lineBase, program.lineRange = int8(c.byte()), c.fixed(1)
	program.operands = make([]byte, c.byte())
	for i := 1; i < len(program.operands); i++ {
		program.operands[i] = c.byte()
	}
	if c.failed || sizes.version < 2 || sizes.version > 5 || program.lineRange == 0 {
		return
	}
	if sizes.version < 5 {
		t.readNames(&c, root.text(slotCompDir))
	} else {
		t.readNameTables(&c, root, sizes)
	}
	c.pos = start
	t.run(&c, end, program)
}

// readNames reads the lists of DWARF 4 and before, which count from 1.
func (t *lineTable) readNames(c *cursor, compDir string) {
	t.directories, t.files = []string{compDir}, []sourceFile{{}}
	for name := c.text(); len(name) > 0; name = c.text() {
		t.directories = append(t.directories, string(name))
	}
	for name := c.text(); len(name) > 0; name = c.text() {
		t.files = append(t.files, sourceFile{name: string(name), directory: c.uleb()})
		c.uleb() // Modification time.
		c.uleb() // Size.
	}
}

func (t *lineTable) readNameTables(c *cursor, root *entry, sizes encoding) {
	for _, directory := range readNameTable(c, root.unit, sizes) {
		t.directories = append(t.directories, directory.name)
	}
	// The assembler may record "." or nothing where the unit knows the whole path.
	if compDir := root.text(slotCompDir); len(t.directories) > 0 && !path.IsAbs(t.directories[0]) && path.IsAbs(compDir) {
		t.directories[0] = path.Join(compDir, t.directories[0])
	}
	t.files = readNameTable(c, root.unit, sizes)
}

func readNameTable(c *cursor, u *unit, sizes encoding) (names []sourceFile) {
	columns := make([]struct{ content, form uint64 }, c.byte())
	for i := range columns {
		columns[i].content, columns[i].form = c.uleb(), c.uleb()
	}
	for range c.uleb() {
		var name sourceFile
		start := c.pos
		for _, column := range columns {
			switch v := sizes.read(c, form(column.form)); {
			case column.content == columnPath && v.form == formString:
				name.name = stringAt(c.section, v.number)
			case column.content == columnPath:
				name.name = u.text(v)
			case column.content == columnDirectory:
				name.directory = v.number
			}
		}
		if c.failed || c.pos == start {
			break
		}
		names = append(names, name)
	}
	return names
}

func (t *lineTable) run(c *cursor, end uint64, p lineProgram) {
	var spans spanList
	var rows []row
	initial := row{file: 1, line: 1}
	state, opcodeBase := initial, uint64(len(p.operands))
	for c.pos < end && !c.failed {
		switch opcode := uint64(c.byte()); {
		case opcode >= opcodeBase:
			state.address += (opcode - opcodeBase) / p.lineRange * p.step
			state.line += uint32(p.lineBase) + uint32((opcode-opcodeBase)%p.lineRange)
			rows = append(rows, state)
		case opcode == lineCopy:
			rows = append(rows, state)
		case opcode == lineAdvancePC:
			state.address += c.uleb() * p.step
		case opcode == lineAdvanceLine:
			state.line += uint32(c.sleb())
		case opcode == lineSetFile:
			state.file = uint32(c.uleb())
		case opcode == lineConstAddPC:
			state.address += (255 - opcodeBase) / p.lineRange * p.step
		case opcode == lineFixedAdvancePC:
			state.address += c.fixed(2)
		case opcode == lineExtended:
			length := c.uleb()
			operation := *c
			c.skip(length)
			switch operation.byte() {
			case lineSetAddress:
				state.address = operation.fixed(8)
			case lineEndSequence:
				if len(rows) > 0 {
					spans.add(rows[0].address, state.address, uint64(len(t.sequences)))
					t.sequences = append(t.sequences, rows)
				}
				state, rows = initial, rows[len(rows):]
			}
		default:
			for range p.operands[opcode] {
				c.uleb()
			}
		}
	}
	t.index = span.NewIndex(spans)
}
