package reconcile_test

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/gitserver"
)

func pruneGuarded(s *scene) {
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/apps.yaml": s.configMaps("app", 0, 20, "1")})
	s.exclave("apply").OK(s)

	s.commit(gitserver.Files{"clusters/fleet.yaml": document("Fleet", s.name, "") + "---\n" + document("Cluster", "a", "")})
	s.expect(s.exclave("diff").Exits(s, 1).Stdout, "! hold")
	s.expect(s.exclave("apply").Exits(s, 1).Stdout, "PruneHeld", "removes 21 of 21", "`prune: Always`")
	s.must(equal(s.count(s.a, "a"), 21))
	s.expect(s.exclave("status").Exits(s, 1).Stdout, "`prune: Always`", "ConfigMap "+s.name+"/app-7")

	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/apps.yaml": s.configMaps("app", 1, 19, "1")})
	s.expect(s.exclave("apply").OK(s), "1 deleted")
	s.expectValue(s.a, "app-0", absent)
	s.must(equal(s.count(s.a, "app"), 19))

	s.git.Commit(s, s.fleet(specs{"a": "prune: Always"}), "a/apps.yaml")
	s.expect(s.exclave("apply").OK(s), "19 deleted")
}

func pruneModes(s *scene) {
	data := fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s-data}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, namespace: %[1]s},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
%s`, s.name, s.configMap("plain", "1"))
	deleting := func() string {
		return s.a.Kubectl(s, "-n", s.name, "get", "namespace/"+s.name+"-data", "pvc/disk", "-o", "jsonpath={.items[?(@.metadata.deletionTimestamp)].kind}").OK(s)
	}
	s.commit(s.fleet(specs{"a": "prune: Never"}), gitserver.Files{"a/data.yaml": data, "a/early.yaml": s.configMap("early", "1")})
	s.exclave("apply", "--wait=false").OK(s)
	s.git.Commit(s, nil, "a/early.yaml")
	s.exclave("apply", "--wait=false").OK(s)

	s.git.Commit(s, s.fleet(specs{"a": ""}), "a/data.yaml")
	s.expect(s.exclave("apply").OK(s), "1 deleted", "deleting it deletes data")
	s.expectValue(s.a, "plain", absent)
	s.expectValue(s.a, "early", "1")
	s.must(equal(deleting(), ""))
	s.expect(s.exclave("status").OK(s), "Namespace "+s.name+"-data", "PersistentVolumeClaim "+s.name+"/disk")

	s.a.Apply(s, "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: kept, namespace: "+s.name+"-data, labels: {exclave.dev/link: gone-to-a}},"+
		" spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	s.commit(s.fleet(specs{"a": "prune: Always"}))
	s.exclave("apply", "--wait=false")
	s.must(equal(deleting(), "PersistentVolumeClaim"))
	s.expect(s.exclave("status").Stdout, "volumes of a home's claims")

	s.a.Kubectl(s, "-n", s.name+"-data", "label", "pvc/kept", "exclave.dev/link-").OK(s)
	s.exclave("apply").OK(s)
	s.must(equal(deleting(), "Namespace PersistentVolumeClaim"))
}

func pruneOnlyOwn(s *scene) {
	scaler := func(version string) string {
		return fmt.Sprintf("{apiVersion: autoscaling/%s, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: %s},\n"+
			" spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}\n", version, s.name)
	}
	unplaced := func(namespace string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + s.name + namespace + "}}\n"
	}
	uids := func() string {
		return s.a.Kubectl(s, "get", "-n", s.name, "hpa/web", "-o", "jsonpath={.metadata.uid}").OK(s) +
			s.a.Kubectl(s, "get", "-n", "default", "configmap", s.name, "-o", "jsonpath={.metadata.uid}").OK(s)
	}
	s.commit(s.fleet(specs{"a": ""}), gitserver.Files{"a/one.yaml": s.configMap("one", "1"), "a/hpa.yaml": scaler("v1"), "a/any.yaml": unplaced("")})
	s.exclave("apply").OK(s)
	before := uids()

	// Somebody makes objects of their own with Exclave's label, one of them under a name that it had.
	theirs := s.get(s.a, "one")
	s.delete(s.a, "one")
	for _, name := range []string{"one", "copy"} {
		theirs.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: theirs.Labels}
		_, err := s.a.Clientset.CoreV1().ConfigMaps(s.name).Create(s.Context(), theirs, metav1.CreateOptions{})
		s.must(err)
	}
	s.git.Commit(s, gitserver.Files{"a/hpa.yaml": scaler("v2"), "a/any.yaml": unplaced(", namespace: default")}, "a/one.yaml")
	s.exclave("apply").OK(s)
	s.expectValue(s.a, "one", "1")
	s.expectValue(s.a, "copy", "1")
	s.must(equal(uids(), before))
	s.exclave("diff").OK(s)
}
