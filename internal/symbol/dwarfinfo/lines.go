package dwarfinfo

import (
	"path"
	"sort"

	"memtrack/internal/base/span"
	"memtrack/internal/symbol/elffile"
)

// The opcodes of a line program that change what a row holds.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineNegateStmt     = 6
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
	address uint64
	line    uint32
	// file has statementBit set if the row is the start of a statement.
	file uint32
}

const statementBit = 1 << 31

// A lineProgram holds the constants that give special opcodes their meaning.
type lineProgram struct {
	step, lineRange uint64
	lineBase        int8
	// startsAsStatement is the value of is_stmt at the start of each sequence.
	startsAsStatement bool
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
	return t.path(uint64(r.file &^ statementBit)), int(r.line)
}

func (t *lineTable) path(file uint64) string {
	if file >= uint64(len(t.files)) || t.files[file].name == "" {
		return ""
	}
	name, directory := t.files[file].name, t.files[file].directory
	if !path.IsAbs(name) && directory < uint64(len(t.directories)) {
		name = path.Join(t.directories[directory], name)
		if !path.IsAbs(name) && directory != 0 {
			name = path.Join(t.directories[0], name)
		}
	}
	return path.Clean(name)
}

func (t *lineTable) read(root *entry) {
	c := root.unit.data.line.At(root.number(slotStmtList))
	end, offsetSize := readExtent(&c)
	sizes := encoding{version: c.Fixed(2), addressSize: 8, offsetSize: offsetSize}
	if sizes.version >= 5 {
		c.Skip(2) // The sizes of addresses and segment selectors.
	}
	headerLength := c.Fixed(offsetSize)
	start := c.Pos + headerLength
	program := lineProgram{step: c.Fixed(1)}
	if sizes.version >= 4 {
		c.Skip(1) // Operations per instruction, for VLIW processors.
	}
	program.startsAsStatement = c.Byte() != 0
	program.lineBase, program.lineRange = int8(c.Byte()), c.Fixed(1)
	program.operands = make([]byte, c.Byte())
	for i := 1; i < len(program.operands); i++ {
		program.operands[i] = c.Byte()
	}
	if c.Failed || sizes.version < 2 || sizes.version > 5 || program.lineRange == 0 {
		return
	}
	if sizes.version < 5 {
		t.readNames(&c, root.text(slotCompDir))
	} else {
		t.readNameTables(&c, root, sizes)
	}
	c.Pos = start
	t.run(&c, end, program)
}

// readNames reads the lists of directories and files in DWARF 4 and before, which number them from 1.
func (t *lineTable) readNames(c *elffile.Cursor, compDir string) {
	t.directories, t.files = []string{compDir}, []sourceFile{{}}
	for name := c.Text(); len(name) > 0; name = c.Text() {
		t.directories = append(t.directories, string(name))
	}
	for name := c.Text(); len(name) > 0; name = c.Text() {
		t.files = append(t.files, sourceFile{name: string(name), directory: c.ULEB()})
		c.ULEB() // Modification time.
		c.ULEB() // Size.
	}
}

func (t *lineTable) readNameTables(c *elffile.Cursor, root *entry, sizes encoding) {
	for _, directory := range readNameTable(c, root.unit, sizes) {
		t.directories = append(t.directories, directory.name)
	}
	// The assembler may record "." or nothing where the unit knows the whole path.
	compDir := root.text(slotCompDir)
	if len(t.directories) > 0 && !path.IsAbs(t.directories[0]) && path.IsAbs(compDir) {
		t.directories[0] = path.Join(compDir, t.directories[0])
	}
	t.files = readNameTable(c, root.unit, sizes)
}

func readNameTable(c *elffile.Cursor, u *unit, sizes encoding) (names []sourceFile) {
	columns := make([]struct{ content, form uint64 }, c.Byte())
	for i := range columns {
		columns[i].content, columns[i].form = c.ULEB(), c.ULEB()
	}
	for range c.ULEB() {
		var name sourceFile
		start := c.Pos
		for _, column := range columns {
			switch v := sizes.read(c, form(column.form)); {
			case column.content == columnPath && v.form == formString:
				name.name = stringAt(u.data.line, v.number)
			case column.content == columnPath:
				name.name = u.text(v)
			case column.content == columnDirectory:
				name.directory = v.number
			}
		}
		if c.Failed || c.Pos == start {
			break
		}
		names = append(names, name)
	}
	return names
}

func (t *lineTable) run(c *elffile.Cursor, end uint64, p lineProgram) {
	var spans spanList
	var rows []row
	initial := row{file: 1, line: 1}
	if p.startsAsStatement {
		initial.file |= statementBit
	}
	state, opcodeBase := initial, uint64(len(p.operands))
	for c.Pos < end && !c.Failed {
		switch opcode := uint64(c.Byte()); {
		case opcode >= opcodeBase:
			state.address += (opcode - opcodeBase) / p.lineRange * p.step
			state.line += uint32(p.lineBase) + uint32((opcode-opcodeBase)%p.lineRange)
			rows = append(rows, state)
		case opcode == lineCopy:
			rows = append(rows, state)
		case opcode == lineAdvancePC:
			state.address += c.ULEB() * p.step
		case opcode == lineAdvanceLine:
			state.line += uint32(c.SLEB())
		case opcode == lineSetFile:
			state.file = state.file&statementBit | uint32(c.ULEB())&^statementBit
		case opcode == lineNegateStmt:
			state.file ^= statementBit
		case opcode == lineConstAddPC:
			state.address += (255 - opcodeBase) / p.lineRange * p.step
		case opcode == lineFixedAdvancePC:
			state.address += c.Fixed(2)
		case opcode == lineExtended:
			length := c.ULEB()
			operation := *c
			c.Skip(length)
			switch operation.Byte() {
			case lineSetAddress:
				state.address = operation.Fixed(8)
			case lineEndSequence:
				if len(rows) > 0 {
					spans.add(rows[0].address, state.address, uint64(len(t.sequences)))
					t.sequences = append(t.sequences, rows)
				}
				state, rows = initial, rows[len(rows):]
			}
		default:
			for range p.operands[opcode] {
				c.ULEB()
			}
		}
	}
	t.index = span.NewIndex(spans)
}
