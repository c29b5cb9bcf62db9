package state

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// Load reads all of the state. When the record's Err is ErrDamaged the
// inventory is empty, so nothing can be pruned from it, and a save starts afresh.
func Load(ctx context.Context, client *kube.Client) (*Store, Record, object.Inventory, error) {
	s := &Store{client: client, salt: []byte(rand.Text()[:saltBytes]), present: map[string]string{}}
	record, inv, err := s.load(ctx)
	if err == nil {
		record, inv, err = s.loadFallback(ctx, record, inv)
	}
	if err != nil {
		return nil, Record{}, object.Inventory{}, err
	}
	return s, record, inv, nil
}

func (s *Store) load(ctx context.Context) (Record, object.Inventory, error) {
	stored, err := GetHead(ctx, s.client)
	if err != nil {
		return Record{}, object.Inventory{}, err
	}
	secrets, err := s.client.CoreV1().Secrets(contract.Namespace).List(ctx, metav1.ListOptions{LabelSelector: chunkLabel})
	if err != nil {
		return Record{}, object.Inventory{}, err
	}
	packed := map[string][]byte{}
	for _, secret := range secrets.Items {
		name := secret.Labels[chunkLabel]
		packed[name], s.present[name] = secret.Data[chunkKey], secret.ResourceVersion
	}
	record := RecordOf(stored)
	s.resourceVersion, s.content, s.roster = record.ResourceVersion, record.content, record.roster
	if !record.Exists && len(packed) > 0 {
		record.Err = fmt.Errorf("%w: its head is missing", ErrDamaged)
	}
	if !record.Exists || record.Err != nil {
		return record, object.Inventory{}, nil //nolint:nilerr // The record carries it.
	}
	s.stored = storedHead{record.Head, stored.BinaryData[hashesKey], record.base}
	// Even damaged chunks stay named, so that the damage shows until it is mended.
	s.current = strings.Fields(stored.Data[chunksKey])
	inv, err := s.unpack(packed, stored.BinaryData[hashesKey])
	if err != nil {
		record.Err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return record, inv, nil
}

func (s *Store) unpack(packed map[string][]byte, hashes []byte) (object.Inventory, error) {
	chunks := make([]chunk, len(s.current))
	for i, name := range s.current {
		if s.present[name] == "" {
			return object.Inventory{}, fmt.Errorf("the Secret %s is missing", chunkSecretName(name))
		}
		text, err := inflate(packed[name])
		chunks[i] = text
		if err != nil || len(text) < saltBytes || chunks[i].name() != name {
			return object.Inventory{}, fmt.Errorf("the Secret %s has been altered", chunkSecretName(name))
		}
	}
	inv, err := join(chunks)
	if err != nil {
		return inv, err
	}
	// A save while the chunks were damaged leaves no applied hashes, which only costs a write each.
	if len(hashes) != 0 && len(hashes) != hashBytes*len(inv.Entries) {
		return object.Inventory{}, fmt.Errorf("its head counts %d objects, and its chunks hold %d", len(hashes)/hashBytes, len(inv.Entries))
	}
	for i := range len(hashes) / hashBytes {
		inv.Entries[i].AppliedHash = object.AppliedHash(binary.BigEndian.Uint64(hashes[i*hashBytes:]))
	}
	if len(chunks) > 0 {
		s.salt = slices.Clone(Salt(chunks[0][:saltBytes]))
	}
	return inv, nil
}
