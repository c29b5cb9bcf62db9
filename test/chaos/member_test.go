package chaos

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/exclave-dev/exclave/test/lab"
	"github.com/exclave-dev/exclave/test/podtest"
)

type role string

const reconciler, agent role = "reconciler", "agent"

// member is a reconciler or an agent, through all its lives.
type member struct {
	w    *world
	name string
	role role
	args []string
	// spared is never killed, so that a soak can see it grow.
	spared               bool
	metrics, webhookPort string
	gateways             map[string]*gateway
	git                  *lab.Proxy

	mu      sync.Mutex
	process *lab.Process // nil while it is dead
	frozen  bool
	lives   int
}

func newMember(w *world, of role, n int, folder string) *member {
	m := &member{w: w, name: fmt.Sprint(of, "-", n), role: of, spared: w.soaking && n == 1, gateways: map[string]*gateway{}}
	contexts := map[string]*rest.Config{}
	for _, c := range w.lab.Clusters {
		m.gateways[c.Name], contexts[c.Name] = newGateway(w, c, m.name, of), rest.CopyConfig(c.ExclaveConfig)
		contexts[c.Name].Host = "https://" + m.gateways[c.Name].address
	}
	kubeconfig, ports := filepath.Join(w.lab.Dir, m.name+".kubeconfig"), lab.FreePorts(2)
	podtest.Must(w, lab.WriteKubeconfig(kubeconfig, contexts))
	m.metrics, m.webhookPort = fmt.Sprint("127.0.0.1:", ports[0]), fmt.Sprint(ports[1])
	m.args = []string{"agent", folder, "--peering=main", "--address=127.0.0.1", "--webhook-port=" + m.webhookPort}
	if of == reconciler {
		source, err := url.Parse(w.repo.URL)
		podtest.Must(w, err)
		m.git = lab.NewProxy(w, source.Host)
		source.Host = m.git.Address
		m.args = []string{"reconcile", source.String(), "--interval=500ms", "--verbose"}
	}
	m.args = append(m.args, "--kubeconfig="+kubeconfig, "--metrics-addr="+m.metrics, "--lease-duration="+leaseDuration.String())
	m.start()
	w.Cleanup(func() { m.kill() })
	return m
}

func (m *member) start() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lives++
	cmd := m.w.lab.ExclaveCommand(m.args...)
	// What a killed process leaves goes with the lab.
	cmd.Env = append(cmd.Env, "TMPDIR="+m.w.lab.Dir)
	var err error
	m.process, err = lab.StartProcess(cmd, filepath.Join(m.w.logs, fmt.Sprintf("%s.%03d.log", m.name, m.lives)))
	if err != nil {
		m.w.Error(err)
	}
}

// kill reports false if it was dead. One that died by itself is left for revive to find.
func (m *member) kill() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.process == nil || m.process.Exited() {
		return false
	}
	m.process.Kill()
	m.process, m.frozen = nil, false
	return true
}

// freeze returns nil if it was dead or frozen.
func (m *member) freeze() (thaw func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	process := m.process
	if process == nil || m.frozen {
		return nil
	}
	process.Signal(syscall.SIGSTOP)
	m.frozen = true
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		process.Signal(syscall.SIGCONT)
		m.frozen = m.frozen && m.process != process
	}
}

func (m *member) running() *lab.Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.process
}

// revive starts a process that has died by itself, and returns its last words.
func (m *member) revive() (lastWords string, died bool) {
	process := m.running()
	if process == nil || !process.Exited() {
		return "", false
	}
	m.start()
	return process.Tail(40), true
}

// holds reports whether a process has a cluster's Lease or, for an agent, the agents'.
func (w *world) holds(m *member, cluster string) bool {
	process := m.running()
	if process == nil {
		return false
	}
	at, mark := id{cluster, "Lease", system, "exclave-reconciler"}, fmt.Sprintf("_%d_", process.PID())
	if m.role == agent {
		at, mark = id{home, "Lease", system, "exclave-agent-main"}, ":"+m.webhookPort
	}
	return strings.Contains(holderOf(w.history.copyOf(at)), mark)
}

func holderOf(object object) string {
	if lease, ok := object.(*coordinationv1.Lease); ok && lease.Spec.HolderIdentity != nil {
		return *lease.Spec.HolderIdentity
	}
	return ""
}
