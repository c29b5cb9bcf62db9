package state

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/exclave-dev/exclave/pkg/internal/apply"
	"github.com/exclave-dev/exclave/pkg/internal/cluster"
	"github.com/exclave-dev/exclave/pkg/internal/contract"
)

const (
	// chunkLabel is on each chunk's Secret, and holds the chunk's name.
	chunkLabel   = "exclave.dev/state-chunk"
	chunkKey     = "chunk.gz"
	receiptBytes = 8
)

// Store reads and writes one cluster's state. Only the holder of the Lease writes.
type Store struct {
	client          *cluster.Client
	resourceVersion string
	content         [sha256.Size]byte
	salt            []byte
	roster          []byte
	// current is what the head names, and present is every chunk in the cluster.
	current []string
	present map[string]bool
}

// Load reads all of the state. When the record's Err is ErrDamaged the
// inventory is empty, so nothing can be pruned from it, and a save starts afresh.
func Load(ctx context.Context, client *cluster.Client) (*Store, Record, apply.Inventory, error) {
	s := &Store{client: client, salt: []byte(rand.Text()[:saltBytes]), present: map[string]bool{}}
	stored, err := getHead(ctx, client)
	if err != nil {
		return nil, Record{}, apply.Inventory{}, err
	}
	secrets, err := client.CoreV1().Secrets(contract.Namespace).List(ctx, metav1.ListOptions{LabelSelector: chunkLabel})
	if err != nil {
		return nil, Record{}, apply.Inventory{}, err
	}
	packed := map[string][]byte{}
	for _, secret := range secrets.Items {
		name := secret.Labels[chunkLabel]
		packed[name], s.present[name] = secret.Data[chunkKey], true
	}
	record := RecordOf(stored)
	s.resourceVersion, s.content, s.roster = record.ResourceVersion, record.content, record.roster
	if !record.Exists && len(packed) > 0 {
		record.Err = fmt.Errorf("%w: its head is missing", ErrDamaged)
	}
	if !record.Exists || record.Err != nil {
		return s, record, apply.Inventory{}, nil //nolint:nilerr // The record carries it.
	}
	// Even damaged chunks stay named, so that the damage shows until it is mended.
	s.current = strings.Fields(stored.Data[chunksKey])
	inv, err := s.unpack(packed, stored.BinaryData[receiptsKey])
	if err != nil {
		record.Err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return s, record, inv, nil
}

func (s *Store) unpack(packed map[string][]byte, receipts []byte) (apply.Inventory, error) {
	chunks := make([]chunk, len(s.current))
	for i, name := range s.current {
		if !s.present[name] {
			return apply.Inventory{}, fmt.Errorf("the Secret %s is missing", chunkSecretName(name))
		}
		text, err := inflate(packed[name])
		if chunks[i] = text; err != nil || len(text) < saltBytes || chunks[i].name() != name {
			return apply.Inventory{}, fmt.Errorf("the Secret %s has been altered", chunkSecretName(name))
		}
	}
	inv, err := join(chunks)
	if err != nil {
		return inv, err
	}
	// A save while the chunks were damaged leaves no receipts, which only costs a write each.
	if len(receipts) != 0 && len(receipts) != receiptBytes*len(inv.Entries) {
		return apply.Inventory{}, fmt.Errorf("its head counts %d objects, and its chunks hold %d", len(receipts)/receiptBytes, len(inv.Entries))
	}
	for i := range len(receipts) / receiptBytes {
		inv.Entries[i].Receipt = apply.Receipt(binary.BigEndian.Uint64(receipts[i*receiptBytes:]))
	}
	if len(chunks) > 0 {
		s.salt = slices.Clone(chunks[0][:saltBytes])
	}
	return inv, nil
}

// News is what a record from the watch means to the store.
type News int

// The kinds of news.
const (
	// NoNews is the store's own write, or an older one.
	NoNews News = iota
	// Annotated leaves the state itself as it was.
	Annotated
	// Destroyed is a head that was deleted or damaged. The next Save replaces it.
	Destroyed
	// Replaced is other state, which must be loaded.
	Replaced
)

// Notice takes in a record from the watch. A deleted record keeps its version.
func (s *Store) Notice(seen Record) News {
	order, err := resourceversion.CompareResourceVersion(seen.ResourceVersion, s.resourceVersion)
	switch {
	case err != nil || order < 0 || order == 0 && seen.Exists:
		return NoNews
	case !seen.Exists:
		s.resourceVersion = ""
		return Destroyed
	case seen.content == s.content:
		s.resourceVersion = seen.ResourceVersion
		return Annotated
	case errors.Is(seen.Err, ErrDamaged):
		s.resourceVersion = seen.ResourceVersion
		return Destroyed
	}
	return Replaced
}

// Distrust makes the next Save write some chunks again, and reports whether the head names any of them.
func (s *Store) Distrust(chunks []string) (needed bool) {
	for _, name := range chunks {
		if slices.Contains(s.current, name) {
			delete(s.present, name)
			needed = true
		}
	}
	return needed
}

// Disown makes the next save let go of the objects that were loaded.
func (s *Store) Disown() { s.current = nil }

// SetRoster changes what the next save stores as the roster.
func (s *Store) SetRoster(roster []Peer) {
	// Addresses always encode.
	text, _ := json.Marshal(roster)
	s.roster = deflate(text)
}

// Save stores a changed inventory: the chunks that are new, and then the head.
func (s *Store) Save(ctx context.Context, head Head, inv apply.Inventory) error {
	chunks, err := split(inv, s.salt)
	if err != nil {
		return err
	}
	names := make([]string, len(chunks))
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(4)
	for i, c := range chunks {
		if names[i] = c.name(); !s.present[names[i]] {
			writers.Go(func() error { return s.createChunk(writing, names[i], c) })
		}
	}
	if err := writers.Wait(); err != nil {
		return fmt.Errorf("store the objects: %w", cluster.Redact(err))
	}
	for _, name := range names {
		s.present[name] = true
	}
	return s.swap(ctx, head, inv, names)
}

// SaveHead stores the head and the receipts of the inventory that was last saved or loaded.
func (s *Store) SaveHead(ctx context.Context, head Head, inv apply.Inventory) error {
	return s.swap(ctx, head, inv, s.current)
}

func (s *Store) createChunk(ctx context.Context, name string, c chunk) error {
	secrets := s.client.CoreV1().Secrets(contract.Namespace)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: chunkSecretName(name), Labels: map[string]string{chunkLabel: name}},
		Data:       map[string][]byte{chunkKey: deflate(c)},
	}
	_, err := secrets.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}

func (s *Store) swap(ctx context.Context, head Head, inv apply.Inventory, chunks []string) error {
	text, err := json.MarshalIndent(head, "", "  ")
	if err != nil {
		return err
	}
	receipts := make([]byte, 0, receiptBytes*len(inv.Entries))
	for _, entry := range inv.Entries {
		receipts = binary.BigEndian.AppendUint64(receipts, uint64(entry.Receipt))
	}
	stored := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: contract.StateName, ResourceVersion: s.resourceVersion,
			Annotations: map[string]string{ownerAnnotation: Owner(head.Fleet, head.Cluster)},
		},
		Data:       map[string]string{contract.StateKey: string(text), chunksKey: strings.Join(chunks, "\n")},
		BinaryData: map[string][]byte{receiptsKey: receipts, rosterKey: s.roster},
	}
	heads := s.client.CoreV1().ConfigMaps(contract.Namespace)
	if s.resourceVersion == "" {
		stored, err = heads.Create(ctx, stored, metav1.CreateOptions{})
	} else {
		stored, err = heads.Update(ctx, stored, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("store the state: %w", err)
	}
	s.resourceVersion, s.content, s.current = stored.ResourceVersion, contentOf(stored), chunks
	return nil
}

// Sweep deletes the chunks that the head no longer names.
func (s *Store) Sweep(ctx context.Context) error {
	stale := maps.Clone(s.present)
	for _, name := range s.current {
		delete(stale, name)
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(stale)), 100) {
		// Whatever comes of the request, a later save must not count on these.
		for _, name := range batch {
			delete(s.present, name)
		}
		selector := fmt.Sprintf("%s in (%s)", chunkLabel, strings.Join(batch, ","))
		err := s.client.CoreV1().Secrets(contract.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return fmt.Errorf("delete old state: %w", cluster.Redact(err))
		}
	}
	return nil
}

// Erase deletes all of the state, the head first.
func (s *Store) Erase(ctx context.Context) error {
	err := s.client.CoreV1().ConfigMaps(contract.Namespace).Delete(ctx, contract.StateName, metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the state: %w", err)
	}
	s.resourceVersion, s.current = "", nil
	return s.Sweep(ctx)
}

func chunkSecretName(chunk string) string { return contract.StateName + "-" + chunk }
