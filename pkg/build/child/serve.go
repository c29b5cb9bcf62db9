package child

import (
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/exclave-dev/exclave/pkg/build/files"
	"github.com/exclave-dev/exclave/pkg/build/launch"
	"github.com/exclave-dev/exclave/pkg/fleet"
)

// Any program that links this package can be its own child, test binaries too.
func init() {
	if os.Getenv(launch.Variable) != "" {
		os.Exit(serve())
	}
}

func serve() int {
	answers := gob.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // so that no library's printing reaches the answers
	signal.Ignore(os.Interrupt)
	refuseNetwork()

	// Reading goes on during a step, so that the child never outlives its parent.
	requests := make(chan Request)
	go func() {
		for decoder := gob.NewDecoder(os.Stdin); ; {
			var r Request
			if decoder.Decode(&r) != nil {
				os.Exit(1)
			}
			requests <- r
		}
	}()
	r := <-requests
	limitMemory(r.Memory)
	var warming sync.WaitGroup
	if r.Eager && r.Fleet != "" {
		warming.Go(warmKustomize)
	}
	for answers.Encode(handle(r)) == nil {
		r = <-requests
		warming.Wait() // kustomize keeps global state
	}
	return 1
}

func handle(r Request) Response {
	if r.Patches != nil {
		return patchObjects(r.Patches, r.Objects)
	}
	tree, err := files.Open(r.Dir)
	if err != nil {
		return Response{Error: err.Error()}
	}
	defer tree.Close()
	if r.Fleet == "" {
		return buildUnits(tree, r.Units)
	}
	recorded := files.NewRecorder(tree)
	loaded, problems := fleet.Load(recorded, r.Fleet)
	encoded, err := json.Marshal(loaded)
	if err = cmp.Or(recorded.NotFetched, err); err != nil {
		return Response{Error: err.Error()}
	}
	return Response{Fleet: encoded, Problems: problems, Reads: recorded.Reads}
}

func buildUnits(tree *files.Tree, units []Unit) Response {
	var answer Response
	var objects, bytes int
	for _, u := range units {
		recorded := files.NewRecorder(tree)
		build := readPlain
		if u.Kustomize {
			build = kustomize
		}
		built := build(recorded, u.Path)
		if recorded.NotFetched != nil {
			return Response{Error: recorded.NotFetched.Error()}
		}
		built.Unit, built.Reads = u, recorded.Reads
		if objects += len(built.Objects); objects > MaxObjects {
			return Response{Refusal: refusalObjects}
		}
		if bytes += recorded.Bytes; bytes > files.MaxBytesRead {
			return Response{Refusal: files.ErrReadTooMuch.Error()}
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

func limitMemory(limit int64) {
	debug.SetMemoryLimit(limit / 10 * 9)
	debug.SetMaxStack(int(min(limit, 1<<30)))
	capAllocations(2*limit + 512<<20)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for range time.Tick(10 * time.Millisecond) {
			if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limit) {
				os.Exit(ExitMemory)
			}
		}
	}()
}
