package report

func (t *textReport) inventories() {}
