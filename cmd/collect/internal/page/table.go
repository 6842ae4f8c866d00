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

// percent never shows a part that is there as 0.0%. The scripts have the same rule.
func percent(part, whole uint64) string {
	if share := 100 * units.Share(part, whole); share > 0 && share < 0.1 {
		return "<0.1%"
	}
	return units.Percent(part, whole)
}

func percentCell(part, whole uint64) cell {
	return numberCell(percent(part, whole), part).of(whole)
}
