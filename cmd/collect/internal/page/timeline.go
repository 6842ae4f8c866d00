package page

import (
	"slices"
	"time"

	"memtrack/internal/model"
)

// maxPoints bounds one timeline, and maxMoments those of all processes together.
const maxPoints, maxMoments = 4000, 100_000

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

// thin keeps at most limit moments, including the last. Each gets the maxima of the ones dropped before it.
func thin(moments []model.Moment, limit int) (kept []model.Moment) {
	for run := range slices.Chunk(moments, max(1, (len(moments)+limit-1)/limit)) {
		last := run[len(run)-1]
		for _, m := range run {
			last.Highest, last.Resident = max(last.Highest, m.Highest, m.Heap), max(last.Resident, m.Resident)
		}
		kept = append(kept, last)
	}
	return kept
}

func timeline(p *model.Profile, peakBytes uint64, limit int) *chart {
	if len(p.Timeline) == 0 {
		return nil
	}
	c := &chart{Axis: "seconds", Peak: &point{seconds(p.PeakTime), peakBytes}}
	var heap, highest, resident []uint64
	for _, m := range thin(p.Timeline, limit) {
		c.X = append(c.X, seconds(m.Time))
		heap, highest, resident = append(heap, m.Heap), append(highest, m.Highest), append(resident, m.Resident)
	}
	c.Series = []series{{"Heap", "heap", heap}, {"Highest between points", "highest", highest}}
	if slices.Max(resident) > 0 {
		c.Series = append(c.Series, series{"Resident", "resident", resident})
	}
	return c
}

func histogram(sizes []model.Amount) *amounts {
	if len(sizes) == 0 {
		return nil
	}
	h := &amounts{}
	for _, a := range sizes {
		h.Bytes, h.Blocks = append(h.Bytes, a.Bytes), append(h.Blocks, a.Blocks)
	}
	return h
}
