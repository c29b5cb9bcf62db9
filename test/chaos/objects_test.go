package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// dataOf returns nil for anything but a ConfigMap, a Secret or a Job.
func dataOf(o object) map[string]string {
	switch o := o.(type) {
	case *corev1.ConfigMap:
		return o.Data
	case *batchv1.Job:
		return map[string]string{"value": strings.Join(o.Spec.Template.Spec.Containers[0].Args, " ")}
	case *corev1.Secret:
		data := map[string]string{}
		for key, value := range o.Data {
			data[key] = string(value)
		}
		return data
	}
	return nil
}

func valueOf(o object) string { return dataOf(o)["value"] }

// storedState is as much of a cluster's state as the checks read.
type storedState struct {
	// Judged is the revision with which the Apps were last compared.
	Revision, Judged string
	Apps             struct {
		Count    int
		NotReady struct {
			First []struct{ Object, Detail string }
		}
	}
	Status struct {
		Reason, Message, Behind, Notice string
		Leaving                         struct{ Count int }
	}
}

func (s storedState) damaged() bool {
	return s.Status.Reason == "StateDamaged" || strings.Contains(s.Status.Notice, "damaged")
}

// notReady gives an App's reason and message. It is empty if the App is Ready or suspended.
func (s storedState) notReady(app string) string {
	for _, finding := range s.Apps.NotReady.First {
		if finding.Object == app {
			return finding.Detail
		}
	}
	return ""
}

func stateID(cluster string) id { return id{cluster, configMap, system, "exclave-state"} }

// fallbackID is where the state goes while admission refuses it.
func fallbackID(cluster string) id { return id{cluster, policyBinding, "", "exclave-state-fallback"} }

func stateOf(o object) (state storedState) {
	if o != nil {
		_ = json.Unmarshal([]byte(cmp.Or(dataOf(o)["state.json"], o.GetAnnotations()["exclave.dev/state"])), &state)
	}
	return state
}

func writtenByExclave(o object) bool {
	return o != nil && slices.ContainsFunc(o.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "exclave") })
}

func isBystander(o object) bool { return o != nil && o.GetAnnotations()[bystander] != "" }

// homeUID is empty for anything but a pod that the agent made.
func homeUID(o object) types.UID {
	if _, ok := o.(*corev1.Pod); !ok {
		return ""
	}
	return types.UID(o.GetAnnotations()["exclave.dev/home-uid"])
}

func going(o object) bool { return o == nil || o.GetDeletionTimestamp() != nil }

func inPhase(o object, phase corev1.PodPhase) bool {
	p, ok := o.(*corev1.Pod)
	return ok && p.Status.Phase == phase
}

func finished(p *corev1.Pod) bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// live is true of a pod that has not ended, and that nobody has asked to.
func live(o object) bool {
	p, ok := o.(*corev1.Pod)
	return ok && !going(p) && !finished(p)
}

func describe(o object) string {
	if o == nil {
		return "gone"
	}
	text := fmt.Sprintf("uid %.8s, going: %t", o.GetUID(), going(o))
	if p, ok := o.(*corev1.Pod); ok {
		return fmt.Sprintf("%s, %s on %q, finalizers %q %s %s", text, p.Status.Phase, p.Spec.NodeName, p.Finalizers, p.Status.Reason, p.Status.Message)
	}
	if j, ok := o.(*batchv1.Job); ok {
		text += fmt.Sprintf(", complete: %t, has its TTL: %t,", j.Status.CompletionTime != nil, j.Spec.TTLSecondsAfterFinished != nil)
	}
	if state := stateOf(o); state.Revision != "" {
		return fmt.Sprintf("%.17s %+v; Apps at %.17s: %v", state.Revision, state.Status, state.Judged, state.Apps)
	}
	return fmt.Sprintf("%s %s%s", text, valueOf(o), holderOf(o))
}
