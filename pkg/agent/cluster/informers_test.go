package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"

	"github.com/exclave-dev/exclave/pkg/kube"
)

func TestAForbiddenCacheSaysSoAndLogsAtMostOnce(t *testing.T) {
	for name, c := range map[string]struct {
		mayList, emptyIfForbidden, synced bool
		logged                            int32
	}{
		"it may do nothing":           {logged: 1},
		"it may only list":            {mayList: true, emptyIfForbidden: true, synced: true, logged: 1},
		"it is empty while forbidden": {emptyIfForbidden: true, synced: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var granted atomic.Bool
			refusal := apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("no role allows it"))
			source := HomePods("shop")
			source.EmptyIfForbidden = c.emptyIfForbidden
			source.List = func(context.Context, *kube.Connection, metav1.ListOptions) (runtime.Object, error) {
				if !c.mayList && !granted.Load() {
					return nil, refusal
				}
				return &corev1.PodList{}, nil
			}
			source.Watch = func(context.Context, *kube.Connection, metav1.ListOptions) (watch.Interface, error) {
				if !granted.Load() {
					return nil, refusal
				}
				return watch.NewFake(), nil
			}
			var logged atomic.Int32
			ctx := klog.NewContext(t.Context(), funcr.New(func(string, string) { logged.Add(1) }, funcr.Options{}))
			informers, home := &Informers{}, &kube.Connection{}
			defer informers.Close()
			home.Health.Set(kube.Health{Up: true})
			pods := Open[Pod](ctx, informers, home, source)

			time.Sleep(10 * time.Minute)
			if !pods.Forbidden() || pods.Synced() != c.synced || logged.Load() != c.logged {
				t.Errorf("%s: forbidden is %t and synced %t, with %d lines in the log", name, pods.Forbidden(), pods.Synced(), logged.Load())
			}
			granted.Store(true)
			time.Sleep(2 * time.Minute)
			if pods.Forbidden() || !pods.Synced() {
				t.Errorf("%s: with the right, forbidden is %t and synced %t", name, pods.Forbidden(), pods.Synced())
			}
		})
	}
}
