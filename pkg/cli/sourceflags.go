package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/exclave-dev/exclave/pkg/internal/build"
	_ "github.com/exclave-dev/exclave/pkg/internal/headstart"
	"github.com/exclave-dev/exclave/pkg/internal/source"
)

// sourceFlags say where a fleet is, and how much building it may cost.
type sourceFlags struct {
	path    string
	options source.Options
	limits  build.Limits
	// fetchTimeout bounds one checkout. Zero means defaultFetchTimeout.
	fetchTimeout time.Duration
}

const defaultFetchTimeout = time.Minute

func (f *sourceFlags) register(cmd *cobra.Command) {
	flags, credentials := cmd.Flags(), &f.options.Credentials
	flags.StringVar(&f.path, "path", "clusters", "the fleet's `folder`, from the repository's root")
	flags.StringVar(&f.options.Ref, "ref", "", "the branch, tag or commit to read (default: a folder as it stands, or a URL's default branch)")
	flags.StringVar(&credentials.KeyFile, "git-ssh-key", "", "a private SSH key's `file` (default: the SSH agent, then ~/.ssh)")
	flags.StringVar(&credentials.KnownHostsFile, "git-known-hosts", "", "a known_hosts `file` (default: ~/.ssh/known_hosts)")
	flags.StringVar(&credentials.CAFile, "git-ca-file", "", "a `file` of CA certificates to trust for the Git server")
	flags.StringVar(&credentials.Dir, "git-credentials", "", "a `folder` laid out as Flux's Git Secret (default: $EXCLAVE_GIT_TOKEN, or $EXCLAVE_GIT_USERNAME and $EXCLAVE_GIT_PASSWORD)")
	flags.Var((*positiveDuration)(&f.limits.Time), "build-timeout",
		fmt.Sprintf("the time limit of each build step (default: %s for the fleet, %s for manifests)", build.DefaultFleetTime, build.DefaultManifestTime))
	f.limits.Memory = build.DefaultMemory
	flags.Var((*byteSize)(&f.limits.Memory), "build-memory", "the memory limit of a build")
	_ = cmd.MarkFlagDirname("path")
	_ = cmd.MarkFlagDirname("git-credentials")
}

// registerOffline is register for a command that dials no cluster, where only
// Git can keep it waiting and a folder's revision is of no use.
func (f *sourceFlags) registerOffline(cmd *cobra.Command) {
	f.register(cmd)
	f.options.SkipDigest, f.fetchTimeout = true, defaultFetchTimeout
	cmd.Flags().Var((*positiveDuration)(&f.fetchTimeout), "timeout", "how long to wait for the Git server")
}

// open understands SOURCE, which is the first of args or else the current folder.
func (f *sourceFlags) open(args []string) (*source.Source, error) {
	if len(args) == 0 {
		return source.Open(".", f.options)
	}
	return source.Open(args[0], f.options)
}

// builder suits a command that runs once: it spends memory to finish sooner.
func (f *sourceFlags) builder() *build.Builder {
	limits := f.limits
	limits.Parallel = min(runtime.GOMAXPROCS(0), 4)
	return build.New(limits)
}

// loadedFleet is a checkout and the fleet in it.
type loadedFleet struct {
	*build.Repository
	source   *source.Source
	checkout *source.Checkout
}

// Close removes the checkout.
func (l *loadedFleet) Close() {
	_ = l.Repository.Close()
	_ = l.checkout.Close()
}

// load gets SOURCE's fleet and prints its problems to stderr. An invalid fleet is errFinding.
func (f *sourceFlags) load(cmd *cobra.Command, args []string) (*loadedFleet, error) {
	loaded, err := f.loadQuietly(cmd.Context(), args, f.builder())
	if err != nil {
		return nil, err
	}
	printProblems(cmd.ErrOrStderr(), loaded.Problems)
	if loaded.Fleet == nil {
		loaded.Close()
		return nil, errFinding
	}
	return loaded, nil
}

// loadQuietly leaves the problems, and an invalid fleet, to its caller.
func (f *sourceFlags) loadQuietly(ctx context.Context, args []string, builder *build.Builder) (*loadedFleet, error) {
	from, err := f.open(args)
	if err != nil {
		return nil, err
	}
	fetching, cancel := context.WithTimeout(ctx, cmp.Or(f.fetchTimeout, defaultFetchTimeout))
	defer cancel()
	checkout, err := from.Checkout(fetching)
	if err != nil {
		return nil, err
	}
	repository, err := builder.Load(ctx, checkout.Dir, f.path)
	if err != nil {
		return nil, errors.Join(err, checkout.Close())
	}
	return &loadedFleet{Repository: repository, source: from, checkout: checkout}, nil
}

// byteSize is a flag's value such as 512Mi.
type byteSize int64

func (*byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	return resource.NewQuantity(int64(*s), resource.BinarySI).String()
}

func (s *byteSize) Set(text string) error {
	if n := len(text); n > 2 && text[n-1] == 'B' {
		text = text[:n-1]
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.Value() < 32<<20 || quantity.Value() > 1<<50 {
		return errors.New("give a size of at least 32Mi, such as 512Mi or 2Gi")
	}
	*s = byteSize(quantity.Value())
	return nil
}

// positiveDuration is a flag's value such as 90s.
type positiveDuration time.Duration

func (*positiveDuration) Type() string { return "duration" }

func (d *positiveDuration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *positiveDuration) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return errors.New("give a time with its unit, such as 90s or 5m")
	}
	*d = positiveDuration(duration)
	return nil
}
