package cli

import (
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/exclave-dev/exclave/pkg/build"
	"github.com/exclave-dev/exclave/pkg/source"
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
