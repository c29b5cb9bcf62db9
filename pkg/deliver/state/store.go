package state

import (
	"bytes"
	"context"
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

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

const (
	// chunkLabel is on each chunk's Secret, and holds the chunk's name.
	chunkLabel = "exclave.dev/state-chunk"
	chunkKey   = "chunk.gz"
	hashBytes  = 8
)

// Store reads and writes one cluster's state. Only the holder of the Lease writes.
type Store struct {
	client          *kube.Client
	resourceVersion string
	content         [sha256.Size]byte
	salt            Salt
	roster          PackedRoster
	// current is what the head names.
	current []string
	// present has every chunk in the cluster, with the resource version at which it was written or loaded.
	present map[string]string
	// pending is what the last save would have had the head name, if that failed.
	pending []string
	stored  storedHead
	// headRefused is true when admission refused the last write of the ConfigMap.
	headRefused bool
	fallback    fallback
}

// storedHead is what the ConfigMap holds.
type storedHead struct {
	head   Head
	hashes []byte
	base   string
}

// Disown makes the next save let go of the objects that were loaded.
func (s *Store) Disown() { s.current, s.fallback.outline = nil, nil }

// Salt returns the salt of what was loaded, or a new one.
func (s *Store) Salt() Salt { return s.salt }

// SetSalt is for state that is restored from memory, whose digests need their old salt.
func (s *Store) SetSalt(salt Salt) { s.salt = salt }

// Roster returns what the next save stores as the roster.
func (s *Store) Roster() PackedRoster { return s.roster }

// Save stores a changed inventory: the chunks that are new, and then the head.
func (s *Store) Save(ctx context.Context, head Head, inv object.Inventory) error {
	chunks, err := split(inv, s.salt)
	if err != nil {
		return err
	}
	names, versions := make([]string, len(chunks)), make([]string, len(chunks))
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(4)
	for i, c := range chunks {
		names[i] = c.name()
		versions[i] = s.present[names[i]]
		if versions[i] == "" {
			writers.Go(func() (err error) {
				versions[i], err = s.createChunk(writing, names[i], c)
				return err
			})
		}
	}
	s.pending = names
	if err := writers.Wait(); err != nil {
		return fmt.Errorf("store the objects: %w", explain(err, true))
	}
	for i, name := range names {
		s.present[name] = versions[i]
	}
	return s.swap(ctx, head, inv, names)
}

// SaveHead stores the head and the applied hashes of the inventory that was last saved or loaded.
func (s *Store) SaveHead(ctx context.Context, head Head, inv object.Inventory) error {
	return s.swap(ctx, head, inv, s.current)
}

func (s *Store) createChunk(ctx context.Context, name string, c chunk) (resourceVersion string, err error) {
	secrets := s.client.CoreV1().Secrets(contract.Namespace)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: chunkSecretName(name), Labels: map[string]string{chunkLabel: name}},
		Data:       map[string][]byte{chunkKey: deflate(c)},
	}
	stored, err := secrets.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) && !kube.RefusedByAdmission(err) {
		stored, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return "", err
	}
	if stored.Labels[chunkLabel] != name || !bytes.Equal(stored.Data[chunkKey], secret.Data[chunkKey]) {
		return "", errMutated
	}
	return stored.ResourceVersion, nil
}

func (s *Store) swap(ctx context.Context, head Head, inv object.Inventory, chunks []string) error {
	hashes := make([]byte, 0, hashBytes*len(inv.Entries))
	for _, entry := range inv.Entries {
		hashes = binary.BigEndian.AppendUint64(hashes, uint64(entry.AppliedHash))
	}
	if err := s.put(ctx, head, hashes, chunks); err != nil {
		return err
	}
	s.pending = nil
	return s.dropFallback(ctx)
}

func (s *Store) put(ctx context.Context, head Head, hashes []byte, chunks []string) error {
	text, err := json.MarshalIndent(head, "", "  ")
	if err != nil {
		return err
	}
	apps, err := packApps(head, mostAppBytes)
	if err != nil {
		return fmt.Errorf("store the state: %w", err)
	}
	next := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name: contract.StateName, ResourceVersion: s.resourceVersion,
			Annotations: map[string]string{ownerAnnotation: Owner(head.Fleet, head.Cluster)},
		},
		Data:       map[string]string{contract.StateKey: string(text), chunksKey: strings.Join(chunks, "\n")},
		BinaryData: map[string][]byte{hashesKey: hashes, rosterKey: s.roster, appsKey: apps},
	}
	heads := s.client.CoreV1().ConfigMaps(contract.Namespace)
	var stored *corev1.ConfigMap
	if s.resourceVersion == "" {
		stored, err = heads.Create(ctx, next, metav1.CreateOptions{})
	} else {
		stored, err = heads.Update(ctx, next, metav1.UpdateOptions{})
	}
	if err == nil {
		record := BriefRecordOf(stored)
		s.resourceVersion, s.content, s.current = record.ResourceVersion, record.content, chunks
		s.stored = storedHead{head, hashes, record.base}
		if record.content != contentOf(next) {
			err = errMutated
		}
	}
	err = explain(err, false)
	_, s.headRefused = errors.AsType[RefusedError](err)
	if err != nil {
		return fmt.Errorf("store the state: %w", err)
	}
	return nil
}

// Sweep deletes the chunks that the head no longer names.
func (s *Store) Sweep(ctx context.Context) error {
	stale := maps.Clone(s.present)
	for _, name := range slices.Concat(s.current, s.pending) {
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
			return fmt.Errorf("delete old state: %w", kube.Redact(err))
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
	return errors.Join(s.dropFallback(ctx), s.Sweep(ctx))
}

func chunkSecretName(chunk string) string { return contract.StateName + "-" + chunk }
