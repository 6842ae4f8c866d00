package page

import (
	"fmt"

	"memtrack/internal/report"
)

func newTable(columns ...string) *table { return &table{Columns: columns} }

func (t *table) add(cells ...cell) { t.addWithStack(nil, cells...) }

func (t *table) addWithStack(s *stack, cells ...cell) { t.Rows = append(t.Rows, tableRow{cells, s}) }

func textCell(s string) cell { return cell{Text: text(s)} }

func numberCell[N int | int64 | uint64 | float64](text string, value N) cell {
	return cell{Text: text, Value: new(float64(value))}
}

// sizeCell and countCell mark the estimates of a sampled run. exactSizeCell and exactCountCell are for what is not one.
func (b *builder) sizeCell(bytes uint64) cell { return numberCell(b.size(bytes), bytes) }
func (b *builder) countCell(n uint64) cell    { return numberCell(b.count(n), n) }
func exactSizeCell(bytes uint64) cell         { return numberCell(report.SizeWords(bytes), bytes) }
func exactCountCell(n uint64) cell            { return numberCell(report.CountWords(n), n) }

// of gives a cell of numbers a bar, which would be full at whole.
func (c cell) of(whole uint64) cell {
	c.Share = min(1, share(uint64(max(0, *c.Value)), whole))
	return c
}

func percent(part, whole uint64) string { return fmt.Sprintf("%.1f%%", 100*share(part, whole)) }

func percentCell(part, whole uint64) cell { return numberCell(percent(part, whole), part).of(whole) }
