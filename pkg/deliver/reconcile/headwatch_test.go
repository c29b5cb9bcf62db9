package reconcile

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAHeadThatGoesBackEndsTheSession(t *testing.T) {
	var failure error
	show := onlyForwards(func(*unstructured.Unstructured) {}, func(err error) { failure = err })
	at := func(version string) *unstructured.Unstructured {
		head := &unstructured.Unstructured{}
		head.SetResourceVersion(version)
		return head
	}
	for _, head := range []*unstructured.Unstructured{at("9"), at("10"), at("10"), nil, at("12")} {
		show(head)
	}
	if failure != nil {
		t.Fatalf("with versions in order: %v", failure)
	}
	show(at("11"))
	if !errors.Is(failure, errRestored) {
		t.Errorf("with an older version: %v", failure)
	}
}
