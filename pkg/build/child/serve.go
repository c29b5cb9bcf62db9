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
	if os.Getenv(launch.Variable) == string(launch.Kustomize) {
		warmKustomize()
	}
	r := <-requests
	limitMemory(r.Memory)
	var warming sync.WaitGroup
	if r.Eager && r.Fleet != "" {
		warming.Go(warmKustomize)
	}
	var s server
	for answers.Encode(s.handle(r)) == nil {
		r = <-requests
		warming.Wait() // kustomize keeps global state
	}
	return 1
}

func gcPercent(r Request) int {
	switch {
	case !r.Lean:
		return 400
	case r.Memo != nil:
		return 200 // It holds little, and a commit waits for it.
	default:
		return 50
	}
}

// server keeps the last checkout open, since each of its Apps is a step, and a tree learns about its folders as it goes.
type server struct {
	tree     *files.Tree
	checkout int64
}

func (s *server) open(r Request) (*files.Tree, error) {
	if s.tree != nil && s.tree.Dir == r.Dir && s.checkout == r.Checkout {
		return s.tree, nil
	}
	tree, err := files.Open(r.Dir)
	if err != nil {
		return nil, err
	}
	if s.tree != nil {
		s.tree.Close()
	}
	s.tree, s.checkout = tree, r.Checkout
	return tree, nil
}

func (s *server) handle(r Request) Response {
	debug.SetGCPercent(gcPercent(r))
	if r.Patches != nil {
		return patchObjects(r.Patches, r.Objects)
	}
	if r.Substitution != nil {
		return substitute(r.Substitution)
	}
	if r.GoTemplates != nil {
		return Response{FilledTexts: r.GoTemplates.fill()}
	}
	switch tree, err := s.open(r); {
	case err != nil:
		return Response{Error: err.Error()}
	case r.App != nil:
		return buildAppInTime(r.recorder(tree), *r.App, openMemo(r.Memo, r.Memory), r.Time)
	case r.Survey != nil:
		return Response{Surveyed: survey(tree, *r.Survey)}
	case r.Fleet != "":
		return loadFleet(r.recorder(tree), r.Fleet)
	case r.PatchFile != "":
		return decryptPatch(r.recorder(tree), r)
	default:
		return buildUnits(tree, r)
	}
}

func (r Request) recorder(tree *files.Tree) *files.Recorder {
	recorded := files.NewRecorder(tree)
	recorded.Given = r.Given
	return recorded
}

// buildAppInTime keeps its own time, so that it can say what a build that takes too long has read.
func buildAppInTime(recorded *files.Recorder, input AppInput, memo *memo, limit time.Duration) Response {
	recorded.Decryption = &input.Decryption
	done := make(chan *Template, 1)
	go func() { done <- buildAppFrom(recorded, input, memo) }()
	select {
	case <-time.After(limit):
		return Response{OutOfTime: true, Reads: recorded.SoFar()}
	case built := <-done:
		recorded.Close()
		if recorded.Wants.Any() {
			return Response{Wants: recorded.Wants}
		}
		if recorded.NotFetched != nil {
			return Response{Error: recorded.NotFetched.Error()}
		}
		built.Problems = withoutPlainTextWarnings(built.Problems, recorded.Encrypted)
		if len(built.Objects) > MaxObjects {
			return Response{Refusal: refusalObjects, Reads: recorded.Reads}
		}
		answer := Response{Template: built, Reads: recorded.Reads, Encrypted: recorded.Encrypted}
		if input.Charts.Live == nil {
			answer.Memo = memo.save(input.Decryption)
		}
		return answer
	}
}

func loadFleet(recorded *files.Recorder, folder string) Response {
	defer recorded.Close()
	loaded, problems := fleet.Load(recorded, folder)
	if recorded.Wants.Any() {
		return Response{Wants: recorded.Wants}
	}
	encoded, err := json.Marshal(loaded)
	if err = cmp.Or(recorded.NotFetched, err); err != nil {
		return Response{Error: err.Error()}
	}
	return Response{Fleet: encoded, Problems: problems, Reads: recorded.Reads}
}

func buildUnits(tree *files.Tree, r Request) Response {
	var answer Response
	var objects, bytes int
	for _, u := range r.Units {
		recorded := r.recorder(tree)
		var built *Part
		recorded.Decryption = &r.Decryption
		if u.Kustomize {
			memo := openMemo(r.Memo, r.Memory)
			built = kustomize(recorded, u.Path, r.Capabilities, memo)
			built.Memo = memo.save(r.Decryption)
		} else {
			built = readPlain(recorded, u.Path)
		}
		built.Problems = withoutPlainTextWarnings(built.Problems, recorded.Encrypted)
		recorded.Close()
		answer.Wants.Add(recorded.Wants)
		if recorded.NotFetched != nil {
			return Response{Error: recorded.NotFetched.Error()}
		}
		built.Unit, built.Reads, built.Encrypted = u, recorded.Reads, recorded.Encrypted
		if objects += len(built.Objects); objects > MaxObjects {
			return Response{Refusal: refusalObjects}
		}
		if bytes += recorded.Bytes; bytes > files.MaxBytesRead {
			return Response{Refusal: files.ErrReadTooMuch.Error()}
		}
		answer.Parts = append(answer.Parts, built)
	}
	if answer.Wants.Any() {
		return Response{Wants: answer.Wants}
	}
	return answer
}

// errRemote is how the child's only HTTP transport and resolver answer.
type errRemote struct{}

func (errRemote) Error() string {
	return "a build reaches no network; name the URL in the kustomization itself, or copy the file into the repository"
}

func (e errRemote) RoundTrip(*http.Request) (*http.Response, error) { return nil, e }

// refuseNetwork backs up the check of each kustomization, which cannot see a URL
// in a transformer's generated config. Programs need no such guard: plugins and
// its helm command are off, and with no PATH kustomize finds no git.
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
