package page

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/pkg/status"
)

func get(handler http.Handler, target string, header ...string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	handler.ServeHTTP(response, request)
	return response
}

// textOf is what a reader sees of a page, near enough.
func textOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " "))), " ")
}

func smallViews() []string {
	return []string{"/", "/map", "/apps/checkout", "/clusters/hq", "/links/hq/us-east"}
}

func hugeViews() []string {
	return []string{"/", "/?wave=3", "/?q=edge-1+app-1&show=problems", "/map", "/apps/app-117", "/clusters/hq", "/links/hq/edge-001"}
}

func TestEachViewAnswersItsQuestion(t *testing.T) {
	handler := New(troubledSample())
	for target, wanted := range map[string][]string{
		"/": {"5 problems need attention", "Cluster ap-south", "last seen 12m ago", "App checkout in staging", "ImagePullBackOff",
			"Rollout of 4f2a9c1e", "Wave 1", "Progressing 4f2a9c1e", "Waiting b81d03c5"},
		"/map": {"4 hosts lending to 2 homes", "hq → us-east", "cpu 62 of 64 97%", "Draining", "its agent cannot reach the host last reported 12m ago"},
		"/apps/checkout": {"Ready in 0 of 6 clusters", "In staging Unhealthy", "waits for wave 0", "Depends on cert-manager Ready", "Needed by shop",
			"Deployment checkout/api Failed pod api-5d8f", `data.currency ConfigMap checkout/settings, changed by kubectl-edit "EUR" "USD"`, `not set "true"`, "b81d03c5 Ready"},
		"/apps/shop?cluster=ap-south": {"ap-south is unreachable. What is shown was last seen 12m ago", "it was Ready when its cluster was last read"},
		"/apps/shop?cluster=mars":     {"This App does not run in mars"},
		"/clusters/hq":                {"borrows from 3 hosts", "Lease holder exclave-7d9c5b-x2k4q", "Namespace legacy manifests a Namespace may hold data", "ingress Drifted", "hq → eu-west"},
		"/clusters/ap-south":          {"Unreachable", "last seen 12m ago", "shop Unknown b81d03c5", "Not known; it was exclave-7d9c5b-x2k4q"},
		"/links/hq/us-east": {"QuotaExceeded 6 pods: training/resnet-0", "What to change: ask for less", "exclave-us-east Ready", "cpu 62 of 64 97% Quota 64",
			"bert-0 Running exclave-us-east ip-10-0-4-17", "Host credential expires in 39d", "90.8Gi memory"},
		"/links/hq/ap-south": {"Down", "last reported 12m ago"},
	} {
		response := get(handler, target)
		text := textOf(response.Body.String())
		if lacking := kept(wanted, func(want string) bool { return !strings.Contains(text, want) }); response.Code != http.StatusOK || len(lacking) > 0 {
			t.Errorf("%s gave %d, and lacks %q:\n%s", target, response.Code, lacking, text)
		}
	}
}

func TestEmptyStatesSayWhatComesNext(t *testing.T) {
	unlisted := troubledSample()
	unlisted.workload = status.Workload{Coverage: status.Coverage{Missing: "you may not list pods"}}
	for _, test := range []struct {
		model        *sample
		target, want string
	}{
		{&sample{}, "/", "Add your first cluster"},
		{&sample{}, "/map", "kind: Peering"},
		{&sample{Fleet: status.Fleet{Loading: true}}, "/", "Reading the fleet"},
		{&sample{Fleet: status.Fleet{Loading: true}}, "/apps/shop", "appears here once"},
		{&sample{Fleet: status.Fleet{Problem: "it does not validate", Mistakes: []string{"a.yaml:3: no such field"}}}, "/", "a.yaml:3: no such field"},
		{troubledSample(), "/?q=nonesuch", "Nothing matches"},
		{troubledSample(), "/map?q=nonesuch", "No link matches"},
		{unlisted, "/links/hq/us-east", "you may not list pods"},
		{unlisted, "/links/hq/us-east", "What to change: ask for less"},
	} {
		if response := get(New(test.model), test.target); response.Code != http.StatusOK || !strings.Contains(textOf(response.Body.String()), test.want) {
			t.Errorf("%s gave %d, without %q:\n%s", test.target, response.Code, test.want, textOf(response.Body.String()))
		}
	}
}

func TestAnUnknownNameGetsHelp(t *testing.T) {
	handler := New(troubledSample())
	for target, want := range map[string]string{
		"/apps/chekout":     "Did you mean checkout",
		"/clusters/useast":  "Did you mean us-east",
		"/links/us-east/hq": "Did you mean hq → us-east",
		"/apps/%3Cb%3E":     "no App “<b>”",
		"/apps/":            "no such page",
		"/static/other.js":  "no such page",
	} {
		if response := get(handler, target); response.Code != http.StatusNotFound || !strings.Contains(textOf(response.Body.String()), want) {
			t.Errorf("%s gave %d, without %q:\n%s", target, response.Code, want, textOf(response.Body.String()))
		}
	}
}

func TestEveryLinkLeadsSomewhereAndNothingIsInline(t *testing.T) {
	handler := New(troubledSample())
	hrefs, inline := regexp.MustCompile(`(?:href|src)="([^"#]*)`), regexp.MustCompile(`<style|<script>| style=| on[a-z]+=|ZgotmplZ`)
	ids := regexp.MustCompile(` id="[^"]*"`)
	visited := map[string]bool{"": true}
	for _, view := range smallViews() {
		page := get(handler, view).Body.String()
		if found := inline.FindString(page); found != "" {
			t.Errorf("%s has %s", view, found)
		}
		if ids := ids.FindAllString(page, -1); len(slices.Compact(slices.Sorted(slices.Values(ids)))) != len(ids) {
			t.Errorf("%s has an id twice: %s", view, ids)
		}
		for _, match := range hrefs.FindAllStringSubmatch(page, -1) {
			target := html.UnescapeString(match[1])
			if !visited[target] && (!strings.HasPrefix(target, "/") || get(handler, target).Code != http.StatusOK) {
				t.Errorf("%s leads to %s", view, target)
			}
			visited[target] = true
		}
	}
}

func TestOddValuesBreakNoView(t *testing.T) {
	handler := New(troubledSample())
	for _, value := range []string{"-1", "0", "9223372036854775807", "1e99", "\xff\x00", `"><img src=x>`, strings.Repeat("é ", 9000)} {
		all := url.Values{}
		for _, k := range slices.Concat(filterKeys(), pageKeys()) {
			all.Set(string(k), value)
		}
		pages := url.Values{}
		for _, k := range pageKeys() {
			pages.Set(string(k), value)
		}
		for _, view := range smallViews() {
			for _, query := range []string{all.Encode(), pages.Encode() + "&%zz;=&q"} {
				response := get(handler, view+"?"+query)
				if page := response.Body.String(); response.Code != http.StatusOK || strings.Contains(page, "<img src=x") || len(page) > 250<<10 {
					t.Errorf("%s with %.20q gave %d and %d bytes", view, value, response.Code, len(page))
				}
			}
		}
	}
}

// appendToStrings changes every string that can be set, however deep.
func appendToStrings(v reflect.Value, suffix string) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() && v.Type() == reflect.TypeFor[string]() {
			v.SetString(v.String() + suffix)
		}
	case reflect.Pointer:
		appendToStrings(v.Elem(), suffix)
	case reflect.Struct:
		for _, field := range v.Fields() {
			appendToStrings(field, suffix)
		}
	case reflect.Slice:
		for i := range v.Len() {
			appendToStrings(v.Index(i), suffix)
		}
	default:
	}
}

func TestEveryStringOfTheModelStaysText(t *testing.T) {
	const markup = ` "'></a><marquee>?#/`
	s := troubledSample()
	for _, part := range []reflect.Value{reflect.ValueOf(&s.Fleet), reflect.ValueOf(&s.objects), reflect.ValueOf(&s.history), reflect.ValueOf(&s.workload)} {
		appendToStrings(part, markup)
	}
	for _, view := range []string{"/", "/map", appHref("checkout" + markup), clusterHref("hq" + markup), linkHref("hq"+markup, "us-east"+markup)} {
		response := get(New(s), view)
		if page := response.Body.String(); response.Code != http.StatusOK || strings.Contains(page, "<marquee") || !strings.Contains(textOf(page), markup) {
			t.Errorf("%s gave %d:\n%s", view, response.Code, page)
		}
	}
}

func TestItOnlyReads(t *testing.T) {
	handler := New(troubledSample())
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(method, "/apps/shop", nil))
		if response.Code != http.StatusMethodNotAllowed {
			t.Errorf("%s gave %d", method, response.Code)
		}
	}
}

func TestAnUnchangedViewIsNotSentAgain(t *testing.T) {
	handler := New(wellSample([]string{"shop"}, []string{"hq"}))
	etag := get(handler, "/").Header().Get("ETag")
	if same, other := get(handler, "/", "If-None-Match", etag), get(handler, "/?q=x", "If-None-Match", etag); same.Code != http.StatusNotModified || other.Code != http.StatusOK {
		t.Errorf("got %d for the same view, and %d for another", same.Code, other.Code)
	}
}

func TestAHugeFleetGivesModestPages(t *testing.T) {
	handler := New(hugeSample())
	for _, view := range hugeViews() {
		if response := get(handler, view); response.Code != http.StatusOK || response.Body.Len() > 250<<10 {
			t.Errorf("%s gave %d and %d bytes", view, response.Code, response.Body.Len())
		}
	}
}

// BenchmarkHugeFleet answers from a snapshot that is new each time, as during a rollout.
func BenchmarkHugeFleet(b *testing.B) {
	model := &changing{hugeSample()}
	handler := New(model)
	for i, view := range hugeViews() {
		b.Run(fmt.Sprint(i, strings.ReplaceAll(view, "/", " ")), func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(get(handler, view).Body.Len())/1024, "KiB/page")
			}
		})
	}
}

type changing struct{ *sample }

func (c changing) Snapshot() (*status.Fleet, <-chan struct{}) { return new(c.Fleet), nil }
