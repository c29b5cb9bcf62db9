package webhook

import (
	"encoding/json"
	"fmt"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/steering"
)

// largestReview holds an object and its old form, each as large as an API server takes.
const largestReview = 7 << 20

// review answers one admission request under a home's rules.
func review(w http.ResponseWriter, r *http.Request, rules []contract.SteeringRule) {
	var asked admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestReview)).Decode(&asked); err != nil || asked.Request == nil {
		http.Error(w, "the body is not an AdmissionReview of at most 7 MiB", http.StatusBadRequest)
		return
	}
	patch, err := patchFor(rules, asked.Request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: asked.Request.UID, Allowed: true}
	if patch != nil {
		response.Patch, response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: asked.TypeMeta, Response: response}) // Only a caller that has gone makes this fail.
}

// patchFor returns nil when steering changes nothing. It patches whole fields,
// so the rest of the object keeps what this release does not know of.
func patchFor(rules []contract.SteeringRule, request *admissionv1.AdmissionRequest) ([]byte, error) {
	var patch []jsonpatch.Operation
	put := func(path string, before, after any) {
		if !equality.Semantic.DeepEqual(before, after) {
			patch = append(patch, jsonpatch.NewOperation("add", path, after))
		}
	}
	putSpec := func(path string, before, after *corev1.PodSpec) {
		put(path+"/tolerations", before.Tolerations, after.Tolerations)
		put(path+"/affinity", before.Affinity, after.Affinity)
	}

	switch request.Kind.Kind {
	case "Pod":
		var pod corev1.Pod
		if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
			return nil, fmt.Errorf("reading the pod: %w", err)
		}
		pod.Namespace = request.Namespace
		steered := pod.DeepCopy()
		steering.Pod(rules, steered)
		put("/metadata/labels", pod.Labels, steered.Labels)
		put("/spec/schedulerName", pod.Spec.SchedulerName, steered.Spec.SchedulerName)
		put("/spec/schedulingGates", pod.Spec.SchedulingGates, steered.Spec.SchedulingGates)
		putSpec("/spec", &pod.Spec, &steered.Spec)
	case "DaemonSet":
		var set appsv1.DaemonSet
		if err := json.Unmarshal(request.Object.Raw, &set); err != nil {
			return nil, fmt.Errorf("reading the DaemonSet: %w", err)
		}
		set.Namespace = request.Namespace
		steered := set.DeepCopy()
		steering.DaemonSet(rules, steered)
		putSpec("/spec/template/spec", &set.Spec.Template.Spec, &steered.Spec.Template.Spec)
	}
	if len(patch) == 0 {
		return nil, nil
	}
	return json.Marshal(patch)
}
