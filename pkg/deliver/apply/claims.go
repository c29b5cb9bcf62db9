package apply

import (
	"context"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// claimHealth takes a claim that waits for its first pod for healthy: a pod that cannot get it says so itself.
// certain is false when the claim's class has to be asked for again.
func (a *Applier) claimHealth(ctx context.Context, app *appState, h health) (_ health, certain bool) {
	if h.unusedClass == "" {
		return h, true
	}
	// Without the class, what tells is that Kubernetes hands any other claim to a provisioner at once.
	class := a.classOf(ctx, app, h.unusedClass)
	if class.waitsForPod || class.forbidden && !h.provisioning {
		h = health{}
	}
	return h, class.found || class.forbidden
}

type classKey struct {
	account fleet.Account
	name    string
}

// storageClass is what an account found a class to do.
type storageClass struct {
	found, forbidden, waitsForPod bool
	recheck                       recheck
}

// classOf asks once about a class that exists, and now and then about one that does not.
func (a *Applier) classOf(ctx context.Context, app *appState, name string) storageClass {
	key := classKey{account: app.Account, name: name}
	class := a.classes[key]
	if class.found || !class.recheck.due() {
		return class
	}
	class.recheck.postpone()
	live, err := app.client.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{})
	class.found, class.forbidden = err == nil, app.lacksRight(err)
	class.waitsForPod = class.found && live.VolumeBindingMode != nil && *live.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	a.classes[key] = class
	return class
}
