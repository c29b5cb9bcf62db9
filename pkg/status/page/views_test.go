package page

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/deliver/state"
	"github.com/exclave-dev/exclave/pkg/fleet"
	"github.com/exclave-dev/exclave/pkg/status"
	"github.com/exclave-dev/exclave/test/must"
)

func asking(rawQuery string) query { return queryOf(&url.URL{Path: "/", RawQuery: rawQuery}) }

func words(refs []ref) string {
	return strings.Join(mapped(refs, func(r ref) string { return r.Text }), "")
}

func threeWaves() *sample {
	s := wellSample([]string{"a", "b", "c", "d", "shop"}, []string{"canary"}, []string{"eu-1", "eu-2"}, []string{"us-1"})
	s.lend("canary", 1, "eu-1", "eu-2")
	return s
}

func TestWhatIsAProblemAndHowLikeOnesFold(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*sample)
		want   []string
	}{
		"all is well":               {func(*sample) {}, nil},
		"a rollout is no problem":   {func(s *sample) { s.set("shop", state.Progressing, "", "canary") }, nil},
		"nor is what is on purpose": {func(s *sample) { s.set("shop", state.Suspended, "", "canary"); s.Links[0].State = fleet.Draining }, nil},
		"one App in many clusters":  {func(s *sample) { s.set("shop", state.Unhealthy, "", "eu-1", "eu-2") }, []string{"Unhealthy: App shop in eu-1 and eu-2"}},
		"many Apps in one cluster": {func(s *sample) {
			for _, app := range []string{"a", "b", "c", "d"} {
				s.set(app, state.ApplyFailed, "", "us-1")
			}
		}, []string{"ApplyFailed: 4 Apps: a, b and 2 more, in us-1"}},
		"a lost cluster hides its old failures": {func(s *sample) { s.set("shop", state.Unhealthy, "", "us-1"); s.lose("us-1") }, []string{"Unreachable: Cluster us-1"}},
		"a lost home explains its links":        {func(s *sample) { s.lose("canary"); s.cut("canary", "eu-1") }, []string{"Unreachable: Cluster canary"}},
		"links fold, after their cause": {func(s *sample) { s.cut("canary", "eu-1", "eu-2"); s.lose("eu-1", "eu-2") },
			[]string{"Unreachable: 2 clusters: eu-1 and eu-2", "Down: 2 links: canary → eu-1 and canary → eu-2"}},
		"nobody applies a commit": {func(s *sample) { c := s.Cluster("us-1"); c.Holder, c.Judged = "", oldRevision }, []string{"Unattended: Cluster us-1"}},
		"nobody needs to":         {func(s *sample) { s.Cluster("us-1").Holder = "" }, nil},
		"a failure comes before a warning": {func(s *sample) {
			s.Cluster("canary").Manifests.Reason = state.NotApplied
			s.Links[0].Expires.Certificate = ago(time.Minute)
		}, []string{"Expired: Link canary → eu-1", "NotApplied: Cluster canary"}},
		"a link that the user may not read is not Down": {func(s *sample) { s.Links[0].Ready, s.Links[0].Unread = false, true }, []string{"Unknown: Link canary → eu-1"}},
		"nor is one that has yet to be read":            {func(s *sample) { l := &s.Links[0]; l.Ready, l.Unread, l.Loading = false, true, true }, nil},
		"a lost home may have renewed its tokens": {func(s *sample) {
			s.lose("canary")
			s.cut("canary", "eu-1")
			s.Links[0].Expires.HostCredential = ago(time.Minute)
		}, []string{"Unreachable: Cluster canary"}},
		"no answer yet": {func(s *sample) { c := s.Cluster("us-1"); c.Loading, c.Manifests.Reason = true, state.Unknown }, nil},
	} {
		s := threeWaves()
		test.change(s)
		got := mapped(problemsOf(s.matrix(), cellFilter{}), func(p problem) string { return p.Condition.Word + ": " + words(p.Title) })
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestASearchNarrowsTheProblemsAndNotTheVerdict(t *testing.T) {
	s := threeWaves()
	s.set("shop", state.Unhealthy, "", "canary", "eu-1")
	s.lose("us-1")
	s.cut("canary", "eu-2")
	for rawQuery, want := range map[string]string{
		"":              "App shop in canary and eu-1; Cluster us-1; Link canary → eu-2",
		"q=shop":        "App shop in canary and eu-1; Cluster us-1",
		"q=shop+eu":     "App shop in eu-1",
		"q=region%3Deu": "App shop in eu-1; Link canary → eu-2",
		"wave=2":        "Cluster us-1",
		"q=nothing":     "",
	} {
		v := fleetViewOf(s.matrix(), asking(rawQuery))
		got := strings.Join(slices.Sorted(slices.Values(mapped(v.Problems.Items, func(p problem) string { return words(p.Title) }))), "; ")
		if got != want || v.Narrowed != (rawQuery != "") || v.Verdict.Word != "3 problems need attention" {
			t.Errorf("%q: got %q under %q, narrowed %t; want %q", rawQuery, got, v.Verdict.Word, v.Narrowed, want)
		}
	}
}

func TestExpiringAgreesWithTheAlerts(t *testing.T) {
	const day = 24 * time.Hour
	rules, err := os.ReadFile("../../../docs/alerts.yaml")
	must.Succeed(t, err)
	for what, warnFor := range map[string]time.Duration{"credential": credentialWarning, "certificate": certificateWarning} {
		if rule := fmt.Sprintf("%s_expiry_timestamp_seconds) - time() < %d * 86400", what, warnFor/day); !strings.Contains(string(rules), rule) {
			t.Errorf("no alert has %q", rule)
		}
	}
	for _, test := range []struct {
		age, left time.Duration
		want      string
	}{
		{300 * day, 31 * day, "Valid Valid"}, {300 * day, 29 * day, "Expiring Valid"}, {300 * day, 6 * day, "Expiring Expiring"},
		{2 * time.Hour, 22 * time.Hour, "Valid Valid"}, {day, time.Minute, "Expiring Expiring"}, {day, 0, "Expired Expired"},
	} {
		now := time.Now()
		issued, at := now.Add(-test.age), now.Add(test.left)
		expiries := expiriesOf(contract.Expiry{HostCredentialIssued: issued, HostCredential: at, CertificateIssued: issued, Certificate: at}, now)
		if got := strings.Join(mapped(expiries, func(e expiry) string { return e.Condition.Word }), " "); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestARolloutShowsHowFarACommitHasCome(t *testing.T) {
	s := threeWaves()
	for _, step := range []struct {
		change        func()
		verdict, want string
	}{
		{func() {}, "Everything is well", ""},
		// The later waves have not read the commit, so their Ready says nothing of it.
		{func() {
			s.set("shop", state.Progressing, "", "canary")
			s.Cluster("eu-1").Judged, s.Cluster("eu-2").Judged, s.Cluster("us-1").Judged = oldRevision, oldRevision, oldRevision
		}, "A rollout is under way", "Rolling out, Waiting, Waiting"},
		{func() {
			s.set("shop", state.Ready, "", "canary")
			s.Cluster("canary").App("shop").SoakEnds = ago(-time.Hour)
		}, "A rollout is under way", "Soaking, Waiting, Waiting"},
		{func() {
			s.set("shop", state.Ready, "", "eu-1")
			s.Cluster("eu-1").Judged, s.Cluster("canary").App("shop").SoakEnds = newRevision, ago(time.Second)
		}, "A rollout is under way", "Done, Rolling out, Waiting"},
		{func() { s.set("shop", state.RolledBack, "", "eu-2") }, "1 problem needs attention", "Done, Failed, Waiting"},
		{func() {
			s.set("shop", state.Ready, "", "eu-2", "us-1")
			s.Cluster("eu-2").Judged, s.Cluster("us-1").Judged = newRevision, newRevision
		}, "Everything is well", "Done, Done, Done"},
		{func() { s.lose("us-1") }, "1 problem needs attention", "Done, Done, Unknown"},
	} {
		step.change()
		v := fleetViewOf(s.matrix(), asking(""))
		got := strings.Join(mapped(v.Rollout.Waves, func(w wave) string { return w.Condition.Word }), ", ")
		if v.Verdict.Word != step.verdict || got != step.want || got != "" && words(v.Changed) != "shop" {
			t.Errorf("got %q with %q of %q, want %q with %q", v.Verdict.Word, got, words(v.Changed), step.verdict, step.want)
		}
	}
}

func TestTheClustersCommitRollsOutWhenTheSourceCannotTell(t *testing.T) {
	for name, change := range map[string]func(*sample){
		"a folder":          func(s *sample) { s.Revision, s.ValidRevision = "sha256:0123456789", "sha256:0123456789" },
		"an invalid commit": func(s *sample) { s.Revision, s.Problem = "main@sha1:0123456789", "it does not validate" },
	} {
		s := threeWaves()
		s.set("shop", state.Ready, "", "canary", "eu-1", "eu-2", "us-1")
		change(s)
		if v := fleetViewOf(s.matrix(), asking("")); v.Commit != commit(newRevision) || words(v.Changed) != "shop" || v.Tiles[0].Tally.Ready() != 4 {
			t.Errorf("%s: %q changed %q, and the clusters are %s", name, v.Commit, words(v.Changed), v.Tiles[0].Tally)
		}
	}
}

func TestAnOldFailureHidesNoCommitsProgress(t *testing.T) {
	s := threeWaves()
	s.Cluster("canary").App("a").Reason = state.Unhealthy
	s.set("a", state.Waiting, "", "eu-1", "eu-2", "us-1")
	stuck := words(fleetViewOf(s.matrix(), asking("")).Changed)
	s.set("shop", state.Progressing, "", "canary")
	if moving := words(fleetViewOf(s.matrix(), asking("")).Changed); stuck != "a" || moving != "shop" {
		t.Errorf("the rollout was of %q, and then of %q", stuck, moving)
	}
}

func TestALongRolloutKeepsItsFrontInView(t *testing.T) {
	names := numbered("c", 0, 20)
	s := wellSample([]string{"shop"}, slices.Collect(slices.Chunk(names, 1))...)
	s.set("shop", state.Waiting, "", names[10:]...)
	if r := fleetViewOf(s.matrix(), asking("")).Rollout; r.Waves[0].Number != 9 || r.Before != 9 || r.After != 5 {
		t.Errorf("got %+v", r)
	}
}

func TestTheGridNarrowsAndPutsTheWorstFirst(t *testing.T) {
	s := threeWaves()
	s.set("shop", state.Unhealthy, "", "eu-2")
	s.set("d", state.Progressing, "", "canary")
	for rawQuery, want := range map[string]string{
		"":                 "shop d a b c manifests × canary eu-1 eu-2 us-1",
		"q=SHOP+eu":        "shop × eu-1 eu-2",
		"q=region%3Dus":    "d shop a b c manifests × us-1",
		"show=problems":    "shop × eu-2",
		"show=rollout":     "shop d × canary eu-1 eu-2 us-1",
		"wave=0&q=shop":    "shop × canary",
		"wave=x&q=shop+us": "shop × us-1",
	} {
		rows, columns := narrow(s.matrix(), asking(rawQuery))
		got := strings.Join(mapped(rows, func(r *row) string { return r.Name }), " ") + " × " + strings.Join(mapped(columns, func(c *column) string { return c.Name }), " ")
		if got != want {
			t.Errorf("%q: got %q, want %q", rawQuery, got, want)
		}
	}
}

func TestAHugeGridFoldsItsWavesAndLosesNoCell(t *testing.T) {
	m := hugeSample().matrix()
	whole := gridOf(m, asking(""))
	var clusters int
	for _, sum := range whole.Rows.Items[0].Sums {
		clusters += sum.Clusters.Total()
	}
	if whole.Layout != folded || clusters != 500 || whole.Rows.Total != 201 || whole.Roster.Items[0].tone() != failed {
		t.Errorf("the layout is %s, with %d clusters in a row, and %d rows", whole.Layout, clusters, whole.Rows.Total)
	}
	seen := map[string]bool{}
	for page := 1; page <= 10; page++ {
		for _, c := range gridOf(m, asking(fmt.Sprint("wave=3&q=app-117&columns=", page))).Columns.Items {
			seen[c.Name] = true
		}
	}
	if problems := problemsOf(m, cellFilter{}); len(seen) != 300 || len(problems) != 4 {
		t.Errorf("the last wave's pages have %d clusters, and there are %d problems", len(seen), len(problems))
	}
}

func TestPagesKeepFiltersAndFiltersForgetPages(t *testing.T) {
	q := asking("q=a+b&page=2&token=secret").at("apps")
	want := paged[int]{Items: []int{3, 4}, From: 3, To: 4, Total: 5, Previous: "/?page=1&q=a+b#apps", Next: "/?page=3&q=a+b#apps"}
	if diff := cmp.Diff(want, pageOf([]int{1, 2, 3, 4, 5}, q, mainPage, 2, "")); diff != "" {
		t.Error(diff)
	}
	if got := q.with(showKey, showProblems).href(); got != "/?q=a+b&show=problems#apps" {
		t.Errorf("got %s", got)
	}
}

func TestThePictureFoldsWhatIsAlikeAndKeepsWhatIsWrongApart(t *testing.T) {
	s := wellSample(nil)
	s.lend("hq", 1, numbered("edge", 0, 300)...)
	s.lend("lab", 1, "gpu-a", "gpu-b")
	s.cut("hq", "edge-123", "edge-200")
	p := pictureOf(s.matrix().links, asking(""))
	got := mapped(slices.Concat(p.Homes, p.Hosts), func(n *node) string { return n.Title + ": " + n.Note })
	want := []string{
		"hq: 298 of 300 links Ready · 300 pods", "lab: 2 of 2 links Ready · 2 pods",
		"edge-123: Down · 1 pod", "edge-200: Down · 1 pod", "298 hosts: 298 of 298 links Ready · 298 pods", "gpu-a: Ready · 1 pod", "gpu-b: Ready · 1 pod",
	}
	if diff := cmp.Diff(want, got); diff != "" || len(p.Edges) != 5 || p.Hosts[2].Href != "/?home=hq&show=ready#links" {
		t.Errorf("%d edges, and the group leads to %s\n%s", len(p.Edges), p.Hosts[2].Href, diff)
	}
}

func TestAnyPictureIsSmallAndHasEveryLink(t *testing.T) {
	for seed := range uint64(60) {
		random, s := rand.New(rand.NewPCG(seed, 0)), &sample{}
		for _, home := range numbered("home", 0, 1+random.IntN(30)) {
			for _, host := range random.Perm(60)[:1+random.IntN(20)] {
				state := []fleet.State{fleet.Active, fleet.Active, fleet.Cordoned, fleet.Draining}[random.IntN(4)]
				s.Links = append(s.Links, status.Link{Home: home, Host: fmt.Sprint("host-", host), State: state, Ready: random.IntN(10) > 0})
			}
		}
		p := pictureOf(s.matrix().links, asking(""))
		for _, side := range [][]*node{p.Homes, p.Hosts} {
			if all := merged(side); len(side) > mostUnfolded || len(all.links) != len(s.Links) {
				t.Errorf("seed %d: %d boxes hold %d of %d links", seed, len(side), len(all.links), len(s.Links))
			}
		}
	}
}

func TestAmountsReadAsPeopleWriteThem(t *testing.T) {
	for _, test := range []struct {
		name           corev1.ResourceName
		quantity, want string
	}{{"cpu", "1500m", "1.5"}, {"cpu", "0", "0"}, {"limits.memory", "1288490188", "1.2Gi"}, {"hugepages-2Mi", "512Mi", "512Mi"}, {"nvidia.com/gpu", "2048", "2048"}} {
		if got := amount(test.name, resource.MustParse(test.quantity)); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestOneFailureInAThousandShowsInABar(t *testing.T) {
	got := mapped(tally{ready: 999, failed: 1}.Shares(), func(s share) string { return s.X + "+" + s.Width })
	if want := []string{"0%+97.1%", "97.1%+2.9%"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
