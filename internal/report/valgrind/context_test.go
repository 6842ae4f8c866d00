package valgrind

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"memtrack/internal/model"
	"memtrack/internal/testenv/sample"
)

func TestASuppressionCoversTheRestOfItsContext(t *testing.T) {
	overflow := func() model.Defect {
		d := sample.Defect(model.Overflow, "f")
		d.Access, d.AccessBytes = "write", 4
		for i := range model.Address(6) {
			d.Stack = append(d.Stack, model.Frame{Module: "/src/app", Address: i})
		}
		return d
	}
	for name, c := range map[string]struct {
		change func(later *model.Defect)
		want   string
	}{
		"fifth call":  {func(d *model.Defect) { d.Stack[4].Address = 99 }, "known"},
		"fourth call": {func(d *model.Defect) { d.Stack[3].Address = 99 }, ""},
		"size":        {func(d *model.Defect) { d.AccessBytes = 8 }, ""},
		"read":        {func(d *model.Defect) { d.Access = "read" }, ""},
		"process":     {func(d *model.Defect) { d.Process = 2 }, ""},
		"canary":      {func(d *model.Defect) { d.Noticed = model.AtFree }, ""},
	} {
		run := &model.Run{Defects: []model.Defect{overflow(), overflow()}}
		run.Defects[0].SuppressedBy = "known"
		c.change(&run.Defects[1])
		SpreadSuppressions(run, Options{})
		assert.Equal(t, c.want, run.Defects[1].SuppressedBy, name)
	}

	run := &model.Run{Defects: []model.Defect{overflow(), overflow(), overflow()}}
	run.Defects[1].SuppressedBy = "known"
	SpreadSuppressions(run, Options{})
	assert.Empty(t, run.Defects[0].SuppressedBy+run.Defects[2].SuppressedBy, "only the first decides")
}
