package page

import "memtrack/internal/base/units"

func newTable(columns ...string) *table { return &table{Columns: columns} }

func (t *table) add(cells ...cell) { t.addWithStack(nil, cells...) }

func (t *table) addWithStack(s *stack, cells ...cell) { t.Rows = append(t.Rows, tableRow{cells, s}) }

func textCell(s string) cell { return cell{Text: printable(s)} }

func numberCell[N int | int64 | uint64 | float64](text string, value N) cell {
	return cell{Text: text, Value: new(float64(value))}
}

// sizeCell and countCell mark the estimates of a sampled run. The other two are for figures that are always exact.
func (b *builder) sizeCell(bytes uint64) cell { return numberCell(b.mark.Size(bytes), bytes) }
func (b *builder) countCell(n uint64) cell    { return numberCell(b.mark.Count(n), n) }
func exactSizeCell(bytes uint64) cell         { return numberCell(units.Size(bytes), bytes) }
func exactCountCell(n uint64) cell            { return numberCell(units.Count(n), n) }

// of adds a bar to a numeric cell. The bar is full when the value equals whole.
func (c cell) of(whole uint64) cell {
	c.Share = min(1, units.Share(uint64(max(0, *c.Value)), whole))
	return c
}

func percentCell(part, whole uint64) cell {
	return numberCell(units.Percent(part, whole), part).of(whole)
}
