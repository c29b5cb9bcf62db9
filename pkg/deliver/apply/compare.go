package apply

// Compare lists the fields that differ between two decoded JSON values. It masks nothing.
func Compare(from, to any) []FieldChange { return compareValues("", from, to) }
