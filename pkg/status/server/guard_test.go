package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/exclave-dev/exclave/test/must"
)

const testToken = "0123456789abcdef"

func echo(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, "page "+r.URL.RequestURI())
}

func TestGuard(t *testing.T) {
	const open = "/?token=" + testToken
	cookie := guard{token: testToken}.cookie(httptest.NewRequest(http.MethodGet, "http://127.0.0.1:8082/", nil))
	withCookie := http.Header{"Cookie": {cookie.Name + "=" + cookie.Value}}
	browser := http.Header{"Sec-Fetch-Mode": {"navigate"}}
	for name, test := range map[string]struct {
		method, host, target string
		header               http.Header
		anyAddress           bool
		code                 int
		// want is the page's answer, or where a browser is sent.
		want string
	}{
		"the printed URL":                {target: open, code: 200, want: "page /"},
		"the page never sees the token":  {target: "/map?q=a&token=" + testToken, code: 200, want: "page /map?q=a"},
		"a browser loses the token":      {target: "/map?q=a&token=" + testToken, header: browser, code: 303, want: "/map?q=a"},
		"and stays on this server":       {target: "//example.com/?token=" + testToken, header: browser, code: 303, want: "/example.com/"},
		"even after a backslash":         {target: `/\example.com/?token=` + testToken, header: browser, code: 303, want: "/%5Cexample.com/"},
		"the cookie":                     {target: "/map", header: withCookie, code: 200, want: "page /map"},
		"a bearer token":                 {target: "/", header: http.Header{"Authorization": {"Bearer " + testToken}}, code: 200, want: "page /"},
		"HEAD":                           {method: "HEAD", target: open, code: 200, want: "page /"},
		"no token":                       {target: "/", code: 401},
		"no token for a file":            {target: "/static/page.js", code: 401},
		"an empty token":                 {target: "/?token=", code: 401},
		"a part of the token":            {target: "/?token=" + testToken[:15], code: 401},
		"a wrong token beside a cookie":  {target: "/?token=x", header: withCookie, code: 401},
		"a wrong bearer token":           {target: "/", header: http.Header{"Authorization": {"Bearer x"}}, code: 401},
		"a wrong cookie":                 {target: "/", header: http.Header{"Cookie": {cookie.Name + "=x"}}, code: 401},
		"POST":                           {method: "POST", target: open, code: 405},
		"DELETE":                         {method: "DELETE", target: open, code: 405},
		"OPTIONS":                        {method: "OPTIONS", target: open, code: 405},
		"localhost, on a forwarded port": {host: "localhost:9000", target: open, code: 200, want: "page /"},
		"IPv6":                           {host: "[::1]:8082", target: open, code: 200, want: "page /"},
		"a rebound name":                 {host: "example.com:8082", target: open, code: 403},
		"a name that begins alike":       {host: "127.0.0.1.example.com:8082", target: open, code: 403},
		"any name on another address":    {host: "fleet.example.com", anyAddress: true, target: open, code: 200, want: "page /"},
		"but not without the token":      {host: "fleet.example.com", anyAddress: true, target: "/", code: 401},
	} {
		t.Run(name, func(t *testing.T) {
			request, answer := httptest.NewRequest(cmp.Or(test.method, http.MethodGet), test.target, nil), httptest.NewRecorder()
			request.Host, request.Header = cmp.Or(test.host, "127.0.0.1:8082"), test.header
			guard{token: testToken, loopback: !test.anyAddress, page: http.HandlerFunc(echo)}.ServeHTTP(answer, request)
			got := cmp.Or(answer.Header().Get("Location"), answer.Body.String())
			if answer.Code != test.code || test.want != "" && got != test.want || test.want == "" && strings.HasPrefix(got, "page") {
				t.Errorf("got %d %q, want %d %q", answer.Code, got, test.code, test.want)
			}
			set := answer.Header().Get("Set-Cookie")
			if admitted := test.code < 400 && strings.Contains(test.target, testToken); admitted != strings.Contains(set, "HttpOnly; SameSite=Lax") || strings.Contains(set, testToken) {
				t.Errorf("Set-Cookie is %q", set)
			}
			for name, want := range map[string]string{
				"Content-Security-Policy": "default-src 'none'", "Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY", "Cache-Control": "no-store",
			} {
				if got := answer.Header().Get(name); !strings.Contains(got, want) || strings.Contains(got, "unsafe") {
					t.Errorf("%s is %q", name, got)
				}
			}
		})
	}
}

func TestOnlyLoopbackNeedsNoToken(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "example.com:0"} {
		if _, err := ListenUI(address, ""); !errors.Is(err, ErrNoToken) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestUIServesAtItsURL(t *testing.T) {
	for _, test := range []struct {
		address, token, url string
		code                int
	}{
		{"127.0.0.1:0", "", `^http://127\.0\.0\.1:\d+/\?token=\w{26}$`, 200},
		{"localhost:0", testToken, `^http://127\.0\.0\.1:\d+/$`, 401},
	} {
		ui, err := ListenUI(test.address, test.token)
		must.Succeed(t, err)
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- ui.Serve(ctx, http.HandlerFunc(echo)) }()
		response, err := http.Get(ui.URL)
		must.Succeed(t, err)
		must.Succeed(t, response.Body.Close())
		if !regexp.MustCompile(test.url).MatchString(ui.URL) || response.StatusCode != test.code {
			t.Errorf("%s gives %s", ui.URL, response.Status)
		}
		stop()
		must.Succeed(t, <-ended)
	}
}
