package chaos

import (
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/exclave-dev/exclave/test/faults"
	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

// bystander marks an object that nothing at all may write.
const bystander = "chaos.test/bystander"

type world struct {
	*testing.T
	lab         *lab.Lab
	repo        *repo
	history     *history
	requests    requestLog
	judge       *judge
	completions completions
	members     map[role][]*member
	// logs holds each process's log, and the journal: faults, Exclave's writes and etcd's, in order.
	logs    string
	journal *log.Logger

	soaking bool
	began   time.Time
	// checked is when the requests were last judged.
	checked time.Time
	faults  int
	// story is what this sequence has done.
	story   []string
	tally   faults.Tally
	said    map[faults.Violation]bool
	samples map[role][]sample
}

func newWorld(t *testing.T, soaking bool) *world {
	w := &world{
		T: t, repo: newRepo(t), members: map[role][]*member{}, logs: t.ArtifactDir(),
		completions: completions{done: map[content]bool{}},
		soaking:     soaking, said: map[faults.Violation]bool{}, samples: map[role][]sample{},
	}
	specs := lab.Named(clusters...)
	for i := range specs {
		// Nothing reads the audit log, and a soak's would be large.
		specs[i].APIServerFlags = []string{"--audit-log-path="}
	}
	specs[0].APIServerFlags = append(specs[0].APIServerFlags, "--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true")
	w.lab = lab.Start(t, lab.Options{Clusters: specs})
	w.began = time.Now()

	journal, err := os.Create(filepath.Join(w.logs, "journal.log"))
	podtest.Must(t, err)
	t.Cleanup(func() { _ = journal.Close() })
	w.journal = log.New(journal, "", log.Lmicroseconds)
	w.history = &history{etcd: faults.Etcd{URL: w.lab.Etcd, Client: http.DefaultClient}, journal: w.journal, appWritten: make(chan string), ids: map[string]id{}, objects: map[id]object{}}
	w.judge = newJudge(&w.tally)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { w.history.follow(t.Context()) })
	for _, cluster := range clusters {
		running.Go(func() { w.tend(t.Context(), cluster) })
	}
	w.populate()
	return w
}

func (w *world) populate() {
	for _, name := range []string{open, kept, regional, moving, private} {
		podtest.Must(w, w.lab.Cluster(home).CreateNamespace(w.Context(), name))
		w.create(home, &corev1.Secret{ObjectMeta: watched(name, "unused", nil), StringData: secretValue(name, false)})
	}
	for _, host := range hosts {
		w.lab.Cluster(host).AddStandIn(w, lab.StandIn{Name: hostNode})
	}
	// An agent reads the fleet only as it starts, and would not start on a bad commit.
	folder := w.TempDir()
	podtest.Must(w, os.CopyFS(filepath.Join(folder, "clusters"), os.DirFS(filepath.Join(w.repo.Dir, "clusters"))))
	w.enlist(reconciler, folder)
	w.await("the first commit", func() faults.Violations { return differences(w.history.now(), w.repo.head()) })
	w.enlist(agent, folder)
	w.repo.commit(rand.New(rand.NewPCG(0, 0)), nil)
	w.await("the second commit", func() faults.Violations { return differences(w.history.now(), w.repo.head()) })

	// Labels get copied, so these have Exclave's.
	for _, cluster := range clusters {
		w.create(cluster, &corev1.ConfigMap{ObjectMeta: watched(apps, former, map[string]string{fleetLabel: fleetName})})
		w.create(cluster, &corev1.Secret{ObjectMeta: watched(apps, "theirs", map[string]string{fleetLabel: fleetName})})
	}
	w.create(west, &corev1.Secret{ObjectMeta: watched(moving, "theirs", map[string]string{linkLabel: "home-to-west"})})
	w.squat()
	for _, host := range hosts {
		w.createPod(podSpec{namespace: open, name: "resident-" + host, host: host})
	}
	w.await("the resident pods", func() (found faults.Violations) {
		for _, host := range hosts {
			if at := (id{host, pod, open, "resident-" + host}); w.history.copyOf(at) == nil {
				found.Add(recovers, "%s is missing; at home: %s", at, describe(w.history.copyOf(id{home, pod, open, at.name})))
			}
		}
		return found
	})
}

func (w *world) enlist(of role, folder string) {
	w.members[of] = []*member{newMember(w, of, 1, folder), newMember(w, of, 2, folder)}
}

func (w *world) everyone() []*member { return slices.Concat(w.members[reconciler], w.members[agent]) }

func (w *world) await(what string, amiss func() faults.Violations) {
	lab.Eventually(w, what, func() error {
		found := amiss()
		return podtest.Want(len(found) == 0, "%s", found)
	})
}

func (w *world) create(cluster string, o object) {
	podtest.Must(w, w.lab.Cluster(cluster).Client.Create(w.Context(), o))
}

func watched(namespace, name string, labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels, Annotations: map[string]string{bystander: "true"}}
}
