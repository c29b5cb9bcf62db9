package object

import "slices"

// Hashes is the new applied hashes of some of an inventory's entries.
type Hashes map[Identity]AppliedHash

// WithHashes returns the inventory with those applied hashes. The receiver's entries stay as they are.
func (inv Inventory) WithHashes(hashes Hashes) Inventory {
	if len(hashes) == 0 {
		return inv
	}
	inv.Entries = slices.Clone(inv.Entries)
	for i := range inv.Entries {
		if hash, changed := hashes[inv.Entries[i].Identity()]; changed {
			inv.Entries[i].AppliedHash = hash
		}
	}
	return inv
}
