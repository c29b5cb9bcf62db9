package slim

import (
	"errors"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/exclave-dev/exclave/test/must"
)

func TestEachPageIsSlimmedBeforeTheNextIsRead(t *testing.T) {
	const pods = 2*pageSize + 1
	slimmed := 0
	keep := func(object any) (any, error) {
		slimmed++
		return &metav1.PartialObjectMetadata{ObjectMeta: object.(*corev1.Pod).ObjectMeta}, nil
	}
	list, err := List(keep, func(options metav1.ListOptions) (runtime.Object, error) {
		first, _ := strconv.Atoi(options.Continue)
		if first != slimmed || options.ResourceVersion != "" {
			t.Errorf("asked for %+v with %d slimmed", options, slimmed)
		}
		page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: make([]corev1.Pod, min(int(options.Limit), pods-first))}
		if next := first + len(page.Items); next < pods {
			page.Continue = strconv.Itoa(next)
		}
		return page, nil
	})
	must.Succeed(t, err)
	if position := list.(metav1.ListInterface); meta.LenList(list) != pods || position.GetResourceVersion() != "7" || position.GetContinue() != "" {
		t.Errorf("got %d objects at version %q", meta.LenList(list), position.GetResourceVersion())
	}
}

func TestALostPageFailsTheList(t *testing.T) {
	lost := errors.New("the connection was reset")
	list, err := List(func(object any) (any, error) { return object, nil }, func(options metav1.ListOptions) (runtime.Object, error) {
		if options.Continue != "" {
			return nil, lost
		}
		return &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: make([]corev1.Pod, 1)}, nil
	})
	if list != nil || !errors.Is(err, lost) {
		t.Errorf("got %v and %v", list, err)
	}
}

func TestAListThatOutlastsItsVersionIsMadeWhole(t *testing.T) {
	list, err := List(func(object any) (any, error) { return object, nil }, func(options metav1.ListOptions) (runtime.Object, error) {
		switch {
		case options.Continue != "":
			return nil, apierrors.NewResourceExpired("too old")
		case options.Limit > 0:
			return &corev1.PodList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: make([]corev1.Pod, 1)}, nil
		}
		return &corev1.PodList{Items: make([]corev1.Pod, 3)}, nil
	})
	if err != nil || meta.LenList(list) != 3 {
		t.Errorf("got %v and %v", list, err)
	}
}
