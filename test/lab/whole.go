package lab

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/exclave-dev/exclave/cmd/release/image"
	"github.com/exclave-dev/exclave/test/lab/tools"
	"github.com/exclave-dev/exclave/test/must"
)

// The images in a lab of whole clusters. KubectlImage is busybox and kubectl.
const (
	ExclaveImage = "lab.local/exclave:dev"
	BusyboxImage = "lab.local/busybox:1"
	KubectlImage = "lab.local/kubectl:1"
)

// Up runs whole clusters until the test ends, as lab.sh describes: the nth is at
// 198.18.0.n, with one node, NAME-1. A failed test prints their pods, events and logs.
// With $EXCLAVE_LAB set to the folder of a lab that is up, it uses that one and leaves it up.
//
// The clusters' rest.Configs reach them through loopback, so they work in the test's
// process. The kubeconfig files hold the lab's own addresses: give them only to a Command.
func Up(t testing.TB, opts Options) *Lab {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		Missing(t, "whole clusters need root, on Linux")
	}
	l := &Lab{Dir: os.Getenv("EXCLAVE_LAB"), script: filepath.Join(Root(t), "test", "lab", "lab.sh")}
	var err error
	l.tools, err = tools.New(testLogger(t))
	must.Succeed(t, err)
	if err := Run(t, l.sh("tools")).Err(); err != nil {
		Missing(t, err.Error())
	}
	archive := filepath.Join(t.TempDir(), "image.tar")
	if !opts.NoBinary {
		l.binary = Binary(t)
		must.Succeed(t, writeImage(archive, ExclaveImage, l.binary))
	}

	if l.Dir == "" {
		l.create(t, opts)
	} else {
		l.keeper, err = newKeeper("true")
		must.Succeed(t, err)
		t.Cleanup(l.Close)
	}
	l.Kubeconfig, l.AdminKubeconfig = filepath.Join(l.Dir, "kubeconfig"), filepath.Join(l.Dir, "admin.kubeconfig")
	l.network = network("/run/netns/" + filepath.Base(l.Dir))
	for _, spec := range opts.Clusters {
		l.attach(t, spec.Name)
	}
	if !opts.NoBinary {
		Run(t, l.sh("load", archive)).OK(t)
	}
	t.Cleanup(func() {
		if t.Failed() {
			l.dump(t)
		}
	})
	return l
}

// writeImage writes an image of exclave as an archive that loads quickly.
func writeImage(archive, tag, binary string) error {
	img, err := image.New(binary, image.Options{Arch: runtime.GOARCH, Uncompressed: true})
	if err != nil {
		return err
	}
	return image.Save(img, tag, archive)
}

// LoadImage loads a folder into every cluster, as the one layer of an image.
func (l *Lab) LoadImage(t testing.TB, tag, dir string) {
	t.Helper()
	Run(t, l.sh("image", tag, dir)).OK(t)
}

func (l *Lab) create(t testing.TB, opts Options) {
	t.Helper()
	Lock(t)
	// The path must stay short enough for containerd's socket.
	l.Dir = filepath.Join("/tmp", "exclave-lab-"+strings.ToLower(rand.Text()[:6]))
	var err error
	l.keeper, err = newKeeper("env", "LAB="+l.Dir, "bash", l.script, "down")
	must.Succeed(t, err)
	t.Cleanup(l.Close)

	up := l.keeper.adopt(l.sh("up"))
	for variable, on := range map[string]bool{
		"ROUTED": !opts.Unrouted, "SAME_PODS": opts.SamePods, "SHORT_TIMERS": opts.ShortTimers, "KUBECTL_IMAGE": opts.KubectlImage,
		"MANAGED": opts.Managed, "QUICK_RESTARTS": opts.QuickRestarts,
	} {
		value := "=0"
		if on {
			value = "=1"
		}
		up.Env = append(up.Env, variable+value)
	}
	for i, spec := range opts.Clusters {
		arg := spec.Name + ":"
		if spec.NoNode {
			arg += "nonode,"
		}
		if spec.NoScheduler {
			arg += "noscheduler"
		}
		up.Args = append(up.Args, arg)
		up.Env = append(up.Env,
			fmt.Sprintf("APISERVER_FLAGS_%d=%s", i+1, strings.Join(spec.APIServerFlags, " ")),
			fmt.Sprintf("CONTROLLER_FLAGS_%d=%s", i+1, strings.Join(spec.ControllerFlags, " ")))
	}
	Run(t, up).OK(t)
}

func (l *Lab) attach(t testing.TB, name string) {
	t.Helper()
	address, err := os.ReadFile(filepath.Join(l.Dir, name, "address"))
	if err != nil {
		t.Fatalf("the lab in %s has no cluster named %s: %v", l.Dir, name, err)
	}
	own := l.network + network("-"+name)
	c, err := l.add(name, l.forward(t, l.AdminKubeconfig, name, own), l.forward(t, l.Kubeconfig, name, l.network))
	must.Succeed(t, err)
	c.Address, c.network = strings.TrimSpace(string(address)), own
}

// forward returns a context's config, with a loopback port that leads into the namespace.
// Setting its Dial would not do: exec and port-forward ignore that.
func (l *Lab) forward(t testing.TB, kubeconfig, context string, from network) *rest.Config {
	t.Helper()
	file, err := clientcmd.LoadFromFile(kubeconfig)
	must.Succeed(t, err)
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	must.Succeed(t, err)
	proxy, err := newProxy(from, strings.TrimPrefix(config.Host, "https://"))
	must.Succeed(t, err)
	l.closers = append(l.closers, proxy.close)
	config.Host = "https://" + proxy.Address
	return config
}

func (l *Lab) sh(args ...string) *exec.Cmd {
	cmd := exec.Command("bash", append([]string{l.script}, args...)...)
	cmd.Env = append(os.Environ(), "LAB="+l.Dir, "TOOLS="+l.tools.Cache)
	return cmd
}
