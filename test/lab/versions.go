package lab

import (
	"os"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/exclave-dev/exclave/test/lab/tools"
)

// KubernetesAtLeast is false when control planes are to run a release before 1.minor.
func KubernetesAtLeast(minor uint) bool {
	asked, err := version.Parse(os.Getenv(tools.KubernetesVariable))
	return err != nil || asked.AtLeast(version.MajorMinor(1, minor))
}

// MutatingPolicyFlags returns the flags with which an API server serves
// MutatingAdmissionPolicy, or nil if the lab's Kubernetes is too old for that.
func MutatingPolicyFlags() []string {
	if !KubernetesAtLeast(34) {
		return nil
	}
	return []string{"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true"}
}
