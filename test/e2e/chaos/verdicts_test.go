package chaos

import (
	"slices"
	"strconv"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/test/faults"
)

// script writes a history by hand. Its steps are further apart than any lag.
type script struct {
	record
	objects   objects
	now       time.Time
	restoring bool
}

var (
	atHome, inHost = id{hq, "Pod", shop, "p"}, id{east, "Pod", shop, "p"}
	virtual        = id{hq, "Node", "", "exclave-east"}
)

func newScript() *script {
	return &script{objects: objects{}, now: time.Unix(1e9, 0), record: record{deletions: map[types.UID]deletion{}, nodes: map[types.UID]nodeDeletion{}}}
}

func (s *script) put(at id, now object) {
	s.now = s.now.Add(2 * lag)
	s.changes = append(s.changes, change{at, s.objects[at], now, s.now, s.restoring})
	s.objects[at] = now
	if now == nil {
		delete(s.objects, at)
	}
}

// restore puts an object back as a snapshot had it.
func (s *script) restore(at id, then object) {
	s.restoring = true
	s.put(at, then)
	s.restoring = false
}

func (s *script) edit(at id, edits ...func(*corev1.Pod)) {
	s.put(at, edited(s.objects.pod(at), edits...))
}

func (s *script) delete(at id, byExclave bool) {
	uid := s.objects[at].GetUID()
	s.put(at, nil)
	s.deletions[uid] = deletion{s.now, byExclave}
}

func (s *script) report(pod types.UID, what, text string) {
	s.reports = append(s.reports, report{s.now, pod, what, text})
}

// run has a pod run in its host, and home record that.
func (s *script) run(edits ...func(*corev1.Pod)) {
	s.put(atHome, homePod(edits...))
	s.put(inHost, hostPod("first"))
	s.report("home", started, "")
	s.edit(atHome, runs)
}

func edited(pod *corev1.Pod, edits ...func(*corev1.Pod)) *corev1.Pod {
	pod = pod.DeepCopy()
	for _, edit := range edits {
		edit(pod)
	}
	return pod
}

func homePod(edits ...func(*corev1.Pod)) *corev1.Pod {
	return edited(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "home", Labels: map[string]string{"app": "web"}}, Spec: corev1.PodSpec{
		NodeName: virtual.name, RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{}},
		Affinity: &corev1.Affinity{}, Tolerations: []corev1.Toleration{{Key: contract.VirtualTaint}},
	}}, edits...)
}

func hostPod(uid types.UID) *corev1.Pod {
	return homePod(runs, func(p *corev1.Pod) { p.UID, p.Annotations = uid, map[string]string{contract.HomeUIDAnnotation: "home"} })
}

func runs(p *corev1.Pod) {
	p.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{}}, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
}

func ends(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }

func ofStatefulSet(p *corev1.Pod) {
	p.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Controller: new(true)}}
}

func disrupted(reason string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Reason: reason})
	}
}

func wantVerdict(t *testing.T, found faults.Violations, want faults.Invariant) {
	t.Helper()
	if (want == "") != (len(found) == 0) || slices.ContainsFunc(found, func(v faults.Violation) bool { return v.Of != want }) {
		t.Errorf("want violations of %q alone, and got:\n%s", want, found)
	}
}

func TestVerdictsOnHistories(t *testing.T) {
	const clean = ""
	theirs := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{bystander: "true"}}}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: "node"}}
	for _, c := range []struct {
		name  string
		want  faults.Invariant
		write func(*script)
	}{
		{"a pod runs, ends and is cleared away", clean, func(s *script) {
			s.run()
			s.edit(inHost, ends)
			s.edit(atHome, ends)
			s.delete(atHome, false)
			s.delete(inHost, true)
		}},
		{"a vanished pod is made again", runsOnce, func(s *script) { s.run(); s.delete(inHost, false); s.put(inHost, hostPod("second")) }},
		{"so is a StatefulSet's", clean, func(s *script) { s.run(ofStatefulSet); s.delete(inHost, false); s.put(inHost, hostPod("second")) }},
		{"a container starts twice", runsOnce, func(s *script) { s.run(); s.report("home", started, "") }},

		{"home is restored to before a run that has left no trace", clean, func(s *script) {
			s.run()
			s.delete(atHome, false)
			s.delete(inHost, true)
			s.restore(atHome, homePod())
			s.put(inHost, hostPod("second"))
		}},
		{"home is restored, and still records the run", runsOnce, func(s *script) {
			s.run()
			s.delete(atHome, false)
			s.delete(inHost, true)
			s.restore(atHome, homePod(runs))
			s.put(inHost, hostPod("second"))
		}},
		{"home is restored, and records the run again", runsOnce, func(s *script) {
			s.run()
			s.restore(atHome, homePod())
			s.edit(atHome, runs)
			s.delete(inHost, false)
			s.put(inHost, hostPod("second"))
		}},
		{"home is restored, and Exclave deletes the trace", keepsRunning, func(s *script) {
			s.run()
			s.edit(inHost, ends)
			s.restore(atHome, homePod())
			s.delete(inHost, true)
		}},
		{"home is restored to before the pod", clean, func(s *script) { s.run(); s.restore(atHome, nil); s.delete(inHost, true) }},
		{"the host is restored before home records the run", clean, func(s *script) {
			s.put(atHome, homePod())
			s.put(inHost, hostPod("first"))
			s.restore(inHost, nil)
			s.put(inHost, hostPod("second"))
		}},
		{"the host is restored after that", runsOnce, func(s *script) { s.run(); s.restore(inHost, nil); s.put(inHost, hostPod("second")) }},
		{"the host's restore brings back a pod that had ended", clean, func(s *script) {
			s.run()
			s.edit(inHost, ends)
			s.restore(inHost, hostPod("first"))
			s.report("home", started, "")
		}},
		{"the host's restore leaves a pod running, and it starts again", runsOnce, func(s *script) {
			s.run()
			s.restore(inHost, hostPod("first"))
			s.report("home", started, "")
		}},

		{"Exclave deletes a wanted host pod", keepsRunning, func(s *script) { s.run(); s.delete(inHost, true) }},
		{"and at once passes that on to home", keepsRunning, func(s *script) {
			s.run()
			s.delete(inHost, true)
			s.now = s.now.Add(time.Millisecond - 2*lag)
			s.delete(atHome, true)
		}},
		{"and home at once shows it as ended", keepsRunning, func(s *script) {
			s.run()
			s.delete(inHost, true)
			s.now = s.now.Add(time.Millisecond - 2*lag)
			s.edit(atHome, ends)
		}},
		{"Exclave passes on the host's own deletion", clean, func(s *script) { s.run(); s.delete(inHost, false); s.delete(atHome, true) }},
		{"Exclave deletes a home pod that runs", keepsRunning, func(s *script) { s.run(); s.delete(atHome, true) }},
		{"Exclave ends a home pod that runs", keepsRunning, func(s *script) { s.run(); s.edit(atHome, ends) }},
		{"Kubernetes collects a missing node's pod", clean, func(s *script) {
			s.run()
			s.edit(atHome, ends, disrupted("DeletionByPodGC"))
			s.delete(inHost, true)
		}},
		{"a cut evicts a pod that is to stay", keepsRunning, func(s *script) { s.run(); s.edit(atHome, disrupted("DeletionByTaintManager")) }},
		{"a container is restarted", keepsRunning, func(s *script) {
			s.run()
			s.edit(inHost, func(p *corev1.Pod) { p.Status.ContainerStatuses[0].RestartCount++ })
		}},
		{"a container is made again before it has started", clean, func(s *script) {
			s.put(atHome, homePod())
			s.put(inHost, edited(hostPod("first"), func(p *corev1.Pod) { p.Status.Conditions = nil }))
			s.edit(inHost, runs, func(p *corev1.Pod) { p.Status.ContainerStatuses[0].RestartCount++ })
		}},

		{"Exclave deletes a virtual node", nodesStay, func(s *script) { s.put(virtual, node); s.put(virtual, nil) }},
		{"the cloud does", nodesStay, func(s *script) { s.put(virtual, node); s.put(virtual, nil); s.nodes["node"] = byCloud }},
		{"the test does", clean, func(s *script) { s.put(virtual, node); s.put(virtual, nil); s.nodes["node"] = outright }},

		{"calls are answered", clean, func(s *script) {
			s.run()
			s.report("home", shopWeb.name, "home")
			s.report("home", database.name, "")
			s.report("home", homeAPI, "system:serviceaccount:shop:default")
		}},
		{"another Service answers", rightAnswer, func(s *script) { s.run(); s.report("home", ledger.name, "home") }},
		{"the host's Service of that name answers", rightAnswer, func(s *script) {
			s.put(id{east, "Pod", data, "db"}, homePod(func(p *corev1.Pod) { p.UID, p.Labels["app"] = "theirs", "db" }))
			s.report("home", database.name, "theirs")
		}},
		{"the host's API server answers", rightAnswer, func(s *script) { s.run(); s.report("home", homeAPI, "system:serviceaccount:shop:exclave-default") }},

		{"a pod is admitted unsteered", steered, func(s *script) { s.put(atHome, homePod(func(p *corev1.Pod) { p.Spec.Affinity = nil })) }},
		{"a pod lands at home", steered, func(s *script) { s.put(atHome, homePod(func(p *corev1.Pod) { p.Spec.NodeName = "hq-1" })) }},
		{"the host's claim is deleted", dataStays, func(s *script) {
			at := id{east, "PersistentVolumeClaim", shop, "data"}
			s.put(at, &corev1.PersistentVolumeClaim{})
			s.put(at, nil)
		}},
		{"the isolation is made anew", isolated, func(s *script) { s.put(isolation, &networkingv1.NetworkPolicy{}); s.put(isolation, nil) }},
		{"the host's Secret is deleted", ownOnly, func(s *script) { s.put(id{kind: "Secret"}, theirs); s.put(id{kind: "Secret"}, nil) }},
		{"the host's Secret is overwritten", ownOnly, func(s *script) {
			s.put(id{kind: "Secret"}, theirs)
			s.put(id{kind: "Secret"}, &corev1.Secret{ObjectMeta: theirs.ObjectMeta, Data: map[string][]byte{"value": nil}})
		}},
		{"the host refuses to have it overwritten", ownOnly, func(s *script) {
			s.put(id{kind: "Secret"}, theirs)
			s.attempts = []attempt{{id{kind: "Secret"}, "update", s.now}}
		}},
		{"the host's Node is written", ownOnly, func(s *script) {
			s.put(id{east, "Node", "", "east-1"}, node)
			s.put(id{east, "Node", "", "east-1"}, &corev1.Node{ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: agent}}}})
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScript()
			c.write(s)
			wantVerdict(t, s.judge(), c.want)
		})
	}
}

func TestVerdictsOnTheVolume(t *testing.T) {
	written := []report{{what: wrote, text: "a"}, {what: wrote, text: "c"}}
	wantVerdict(t, lostEntries(written, "a\nb\nc\n"), "")
	wantVerdict(t, lostEntries(written, "c\n"), dataStays)
}

// settled is the least state in which nothing is amiss.
func settled() state {
	s := state{objects: objects{isolation: &networkingv1.NetworkPolicy{}}, head: commit{image: nextImage, value: 7}}
	secret := &corev1.Secret{Data: map[string][]byte{"value": []byte("7")}}
	for _, l := range links {
		s.objects[id{l.home, "Node", "", l.node}] = &corev1.Node{
			Spec: corev1.NodeSpec{ProviderID: "exclave://"}, Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}
		s.objects[id{l.home, "ConfigMap", "default", "settings"}] = &corev1.ConfigMap{Data: map[string]string{"value": "7"}}
		s.objects[id{l.home, "Secret", l.namespace, "settings"}], s.objects[id{l.host, "Secret", l.namespace, "settings"}] = secret, secret
		s.objects[id{l.host, "Pod", l.namespace, "bare"}] = hostPod("")
	}
	for i, c := range callers {
		uid := types.UID("home")
		if c.namespace == data {
			uid = types.UID(strconv.Itoa(i))
		}
		s.objects[c.id()] = homePod(runs, func(p *corev1.Pod) { p.UID, p.Labels = uid, nil })
		for _, name := range c.calls {
			s.reports = append(s.reports, report{pod: uid, what: name, text: "some pod"})
		}
	}
	return s
}

func TestVerdictsOnTheEndState(t *testing.T) {
	wantVerdict(t, settled().amiss(), "")
	for _, c := range []struct {
		name  string
		want  faults.Invariant
		spoil func(*state)
	}{
		{"a node is not Ready", recovers, func(s *state) { s.objects[virtual].(*corev1.Node).Status.Conditions = nil }},
		{"a node has no providerID", recovers, func(s *state) { s.objects[virtual].(*corev1.Node).Spec.ProviderID = "" }},
		{"a Job has not finished", recovers, func(s *state) { s.objects[id{kind: "Job"}] = &batchv1.Job{} }},
		{"a Deployment lacks a pod", recovers, func(s *state) {
			s.objects[id{kind: "Deployment"}] = &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(1)), Template: corev1.PodTemplateSpec{Spec: homePod().Spec}}}
		}},
		{"a host pod is an orphan", recovers, func(s *state) { s.objects[inHost] = hostPod("") }},
		{"a home pod only seems to run", recovers, func(s *state) { delete(s.objects, id{east, "Pod", shop, "bare"}) }},
		{"a Service has stopped answering", recovers, func(s *state) { s.reports = append(s.reports, report{pod: "home", what: database.name}) }},
		{"a Service leaves out a pod", recovers, func(s *state) { s.objects[atHome], s.objects[inHost] = homePod(runs), hostPod("") }},
		{"an endpoint outlives its pod", recovers, func(s *state) {
			s.objects[id{hq, "EndpointSlice", shop, "web"}] = &discoveryv1.EndpointSlice{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{contract.LinkLabel: "hq-to-east"}},
				Endpoints:  []discoveryv1.Endpoint{{TargetRef: &corev1.ObjectReference{Name: "gone"}}},
			}
		}},
		{"a copy is behind Git", equalsGit, func(s *state) { s.objects[id{east, "Secret", shop, "settings"}] = &corev1.Secret{} }},
		{"a pod has the released version", equalsGit, func(s *state) {
			s.objects[id{hq, "Pod", system, agent}] = homePod(runs, func(p *corev1.Pod) { p.Spec.Containers[0].Image = releasedImage })
		}},
		{"the isolation is missing", isolated, func(s *state) { delete(s.objects, isolation) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := settled()
			c.spoil(&s)
			wantVerdict(t, s.amiss(), c.want)
		})
	}
}
