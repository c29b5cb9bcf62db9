package state

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/object"
)

// A commit can add a policy, webhook or quota that refuses the state's ConfigMap or
// Secrets. The head and an outline of the inventory then go to the fallback
// record, which admission cannot refuse, so that later commits still land.
const (
	// FallbackName names the ValidatingAdmissionPolicyBinding that holds the record.
	FallbackName      = contract.StateName + "-fallback"
	headAnnotation    = "exclave.dev/state"
	outlineAnnotation = "exclave.dev/inventory"
	appsAnnotation    = "exclave.dev/apps"
	refusalAnnotation = "exclave.dev/refusal"
	// baseAnnotation identifies the ConfigMap's revision and chunks. Once those have moved on, the record is obsolete.
	baseAnnotation = "exclave.dev/supersedes"
)

// RefusedError is a save that admission refused or altered, or that found no namespace.
type RefusedError struct{ Err error }

func (e RefusedError) Error() string { return e.Err.Error() }

func (e RefusedError) Unwrap() error { return e.Err }

var errMutated = RefusedError{errors.New("a mutating webhook or policy changes its content")}

// explain marks a refusal as one. Redacting it first would hide that.
func explain(err error, redact bool) error {
	refused := kube.RefusedByAdmission(err) || kube.NamespaceMissing(err)
	if redact {
		err = kube.Redact(err)
	}
	if refused {
		return RefusedError{err}
	}
	return err
}

// fallback is what a Store knows of the fallback record.
type fallback struct {
	// annotations is nil when there is no record.
	annotations map[string]string
	// outline is set while the text of some of the record's objects is missing.
	outline *Outline
	// noted is what this store last put on the Lease.
	noted string
}

// WithFallback returns a cluster's record as the fallback record supersedes it, if there is one that does.
func WithFallback(ctx context.Context, client *kube.Client, record Record) (Record, error) {
	annotations, err := getFallback(ctx, client)
	if apierrors.IsForbidden(err) {
		return withLeaseNote(ctx, client, record), nil
	}
	return record.supersededBy(annotations), err
}

func getFallback(ctx context.Context, client *kube.Client) (map[string]string, error) {
	stored, err := client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Get(ctx, FallbackName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return stored.Annotations, nil
}

func (r Record) supersededBy(annotations map[string]string) Record {
	head, err := ParseHead(annotations[headAnnotation])
	if err == nil {
		apps, _ := base64.StdEncoding.DecodeString(annotations[appsAnnotation]) // withApps finds any damage.
		head, err = withApps(head, apps)
	}
	obsolete := r.Exists && r.base != "" && r.base != annotations[baseAnnotation]
	if err != nil || obsolete || errors.Is(r.Err, ErrNewer) {
		return r
	}
	r.Destroyed = !r.Exists || r.Err != nil
	r.Head, r.Exists, r.Err, r.Owner, r.Refusal = head, true, nil, Owner(head.Fleet, head.Cluster), annotations[refusalAnnotation]
	return r
}

// loadFallback replaces what was loaded from the ConfigMap and Secrets, if the fallback record supersedes that.
func (s *Store) loadFallback(ctx context.Context, record Record, inv object.Inventory) (Record, object.Inventory, error) {
	annotations, err := getFallback(ctx, s.client)
	if err != nil && !apierrors.IsForbidden(err) {
		return Record{}, object.Inventory{}, err
	}
	s.fallback.annotations = annotations
	superseded := record.supersededBy(annotations)
	if superseded.Refusal == "" {
		return record, inv, nil
	}
	outline, err := unpackOutline(annotations[outlineAnnotation])
	if err != nil {
		record.Err = fmt.Errorf("%w: the ValidatingAdmissionPolicyBinding %s has been altered", ErrDamaged, FallbackName)
		return record, object.Inventory{}, nil //nolint:nilerr // The record carries it.
	}
	filled, lacking := fillOutline(outline, s.salt, inv.Objects(), nil)
	filled.Previous, filled.Staged = inv.Previous, inv.Staged
	if len(lacking) > 0 {
		s.fallback.outline = &Outline{outline: outline, stored: inv.Objects(), previous: inv.Previous, staged: inv.Staged, salt: s.salt}
	}
	return superseded, filled, nil
}

// Outline is nil unless the loaded inventory names objects whose text could not be stored.
func (s *Store) Outline() *Outline { return s.fallback.outline }

// Restore tells the store that the caller has the whole state, and will save that with this roster.
func (s *Store) Restore(roster PackedRoster) { s.roster, s.fallback.outline = roster, nil }

// SaveFallback stores what Save was refused, apart from the objects' text.
func (s *Store) SaveFallback(ctx context.Context, head Head, inv object.Inventory, refusal string) error {
	text, headErr := json.Marshal(head)
	apps, appsErr := packApps(head, mostFallbackAppBytes)
	err := errors.Join(headErr, appsErr)
	outline := s.fallback.annotations[outlineAnnotation]
	if err == nil && s.fallback.outline == nil {
		outline, err = packOutline(inv, s.salt)
	}
	annotations := map[string]string{
		headAnnotation: string(text), appsAnnotation: base64.StdEncoding.EncodeToString(apps),
		outlineAnnotation: outline, refusalAnnotation: refusal, baseAnnotation: s.stored.base,
	}
	if err == nil && !maps.Equal(annotations, s.fallback.annotations) {
		err = s.putFallback(ctx, annotations)
	}
	if err != nil {
		return fmt.Errorf("store the fallback record: %w", err)
	}
	s.fallback.annotations = annotations
	err = s.showStatus(ctx, head.Status)
	if s.headRefused {
		s.noteOnLease(ctx, head.Status.Message)
	}
	return err
}

func (s *Store) putFallback(ctx context.Context, annotations map[string]string) error {
	bindings, next := s.client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings(), kube.ExemptRecord(FallbackName, annotations)
	stored, err := bindings.Get(ctx, FallbackName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		_, err = bindings.Create(ctx, next, metav1.CreateOptions{})
	case err == nil:
		next.ResourceVersion = stored.ResourceVersion
		_, err = bindings.Update(ctx, next, metav1.UpdateOptions{})
	}
	return err
}

// showStatus puts the status in the ConfigMap too, if only the Secrets are refused,
// for those that read nothing else: other reconcilers' waves, and a Pull cluster's home.
func (s *Store) showStatus(ctx context.Context, status Status) error {
	head := s.stored.head
	shown := head.Status.Message == status.Message && head.Status.CutOff == status.CutOff
	if shown || s.headRefused || s.resourceVersion == "" || head.Version == 0 {
		return nil
	}
	head.Status = status
	if err := s.put(ctx, head, s.stored.hashes, s.current); !s.headRefused {
		return err
	}
	return nil
}

// dropFallback follows a save that has made the record obsolete.
func (s *Store) dropFallback(ctx context.Context) error {
	if s.fallback.annotations == nil {
		return nil
	}
	err := s.client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().Delete(ctx, FallbackName, metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the fallback record: %w", err)
	}
	s.noteOnLease(ctx, "")
	s.fallback = fallback{}
	return nil
}
