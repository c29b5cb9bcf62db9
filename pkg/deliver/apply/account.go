package apply

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/kube"
)

// access is whether an App may know what the shared watch shows of an object.
type access int

const (
	// accessUnchecked has not mattered yet: there is nothing to see, or a write is about to tell.
	accessUnchecked access = iota
	// accessAwaited hides the live object until a request as the App's account succeeds.
	accessAwaited
	accessGranted
)

// reviewAccess hides a live object that the App's account has yet to show that it may read.
func (t *tracked) reviewAccess(live *liveObject) {
	if t.access == accessGranted {
		return
	}
	t.access = accessUnchecked
	writeTells := t.AppliedHash == 0 && skipReasonFor(t.Object, live) == notSkipped
	if live != nil && !writeTells && !t.Marks().Ignore {
		t.access = accessAwaited
	}
}

// checkAccess asks, as their accounts, for those hidden objects that are due.
func (p *pass) checkAccess(ctx context.Context, objects []*tracked) {
	var hidden []*tracked
	for _, t := range objects {
		t.reviewAccess(t.kind.watch.get(t.name))
		if t.access == accessAwaited && !t.held && t.retry.due() {
			hidden = append(hidden, t)
		}
	}
	p.each(hidden, func(t *tracked) []Change {
		if !t.failed(ctx, p.writer(t).checkReadable(ctx)) {
			t.access, t.retry = accessGranted, retry{}
		}
		return nil
	})
}

// checkReadable also accepts an account that may only patch the object, since a patch answers with all of it.
func (w write) checkReadable(ctx context.Context) error {
	_, refusal := w.get(ctx)
	if !apierrors.IsForbidden(refusal) {
		return w.explain(refusal)
	}
	body, err := w.body(ctx)
	if err == nil {
		_, _, err = w.send(ctx, body, true)
	}
	if err != nil {
		return w.explain(refusal)
	}
	return nil
}

// lacksRight is true of an error that forbids the App's account a request.
func (app *appState) lacksRight(err error) bool {
	return app.hasAccount() && apierrors.IsForbidden(err)
}

// nameAccount adds the account to a refusal that does not name it. RBAC's refusals do, with the right that is missing.
func (app *appState) nameAccount(err error) error {
	if !app.lacksRight(err) || strings.Contains(err.Error(), ":"+app.Account.Namespace+":"+app.Account.Name) {
		return err
	}
	return fmt.Errorf("as the account %s/%s: %w", app.Account.Namespace, app.Account.Name, err)
}

// namespaceCreator creates an App's namespace once for all the writes that find it missing together.
type namespaceCreator struct {
	mu      sync.Mutex
	triedAt time.Time
	err     error
}

func (c *namespaceCreator) create(ctx context.Context, client *kube.Client, name string, missingAt time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.triedAt.After(missingAt) {
		return c.err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := client.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{FieldManager: FieldManager})
	c.triedAt, c.err = time.Now(), nil
	if err != nil && !apierrors.IsAlreadyExists(err) {
		c.err = namespaceError{name: name, err: err}
	}
	return c.err
}

// namespaceError is about a Namespace, so it needs no redacting when it stops the write of a Secret.
type namespaceError struct {
	name string
	err  error
}

func (e namespaceError) Error() string {
	return fmt.Sprintf("create the namespace %s: %v", e.name, e.err)
}

func (e namespaceError) Unwrap() error { return e.err }
