package build

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// Any program that links this package can be its own child, test binaries too.
func init() {
	if settings := os.Getenv(childVariable); settings != "" {
		os.Exit(serve(settings))
	}
}

func serve(settings string) int {
	var memory int64
	var gcPercent int
	if _, err := fmt.Sscan(settings, &memory, &gcPercent); err != nil {
		fmt.Fprintf(os.Stderr, "exclave: %s is for Exclave's own use; unset it\n", childVariable)
		return 2
	}
	answers := gob.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // so that no library's printing reaches the answers
	signal.Ignore(os.Interrupt)
	refuseNetwork()
	limitMemory(memory, gcPercent)

	// Reading goes on during a step, so that the child never outlives its parent.
	requests := make(chan request)
	go func() {
		for decoder := gob.NewDecoder(os.Stdin); ; {
			var r request
			if decoder.Decode(&r) != nil {
				os.Exit(0)
			}
			requests <- r
		}
	}()
	for {
		if answers.Encode(handle(<-requests)) != nil {
			return 1
		}
	}
}

func handle(r request) response {
	if r.Patches != nil {
		return patchObjects(r.Patches, r.Objects)
	}
	files, err := openTree(r.Dir)
	if err != nil {
		return response{Error: err.Error()}
	}
	defer files.close()
	if r.Fleet == "" {
		return buildUnits(files, r.Units)
	}
	recorded := newRecorder(files)
	loaded, problems := fleet.Load(recorded, r.Fleet)
	encoded, err := json.Marshal(loaded)
	if err != nil {
		return response{Error: err.Error()}
	}
	return response{Fleet: encoded, Problems: problems, Reads: recorded.reads}
}

func buildUnits(files *tree, units []unit) response {
	var answer response
	var objects, bytes int
	for _, u := range units {
		recorded := newRecorder(files)
		built := &part{Unit: u, Reads: recorded.reads}
		if u.Kustomize {
			built.Objects, built.Problems, built.KustomizeTime = kustomize(recorded, u.Path)
		} else {
			built.Objects, built.Problems = readPlain(recorded, u.Path)
		}
		if objects += len(built.Objects); objects > maxObjects {
			return response{Refusal: refusalObjects}
		}
		if bytes += recorded.bytes; bytes > maxBytesRead {
			return response{Refusal: errReadTooMuch.Error()}
		}
		answer.Parts = append(answer.Parts, built)
	}
	return answer
}

// errRemote is how the child's only HTTP transport and resolver answer.
type errRemote struct{}

func (errRemote) Error() string {
	return "a build reaches no network; copy the remote file into the repository"
}

func (e errRemote) RoundTrip(*http.Request) (*http.Response, error) { return nil, e }

// refuseNetwork backs up the check of each kustomization, which cannot see a URL
// in a transformer's generated config. Programs need no such guard: plugins and
// Helm are off, and with no PATH kustomize finds no git.
func refuseNetwork() {
	http.DefaultTransport = errRemote{}
	net.DefaultResolver = &net.Resolver{
		PreferGo: true,
		Dial:     func(context.Context, string, string) (net.Conn, error) { return nil, errRemote{} },
	}
}

func limitMemory(limit int64, gcPercent int) {
	debug.SetGCPercent(gcPercent)
	debug.SetMemoryLimit(limit / 10 * 9)
	debug.SetMaxStack(int(min(limit, 1<<30)))
	capAllocations(2*limit + 512<<20)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for range time.Tick(10 * time.Millisecond) {
			if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limit) {
				os.Exit(exitMemory)
			}
		}
	}()
}
