package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/exclave-dev/exclave/test/podtest"
)

// mebibytes reads a size of the agent's, such as VmRSS or its peak, VmHWM.
func (w *bench) mebibytes(b *testing.B, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.agent.PID()))
	if err != nil {
		b.Skip("memory is read from Linux's /proc")
	}
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	Must(b, err)
	return kibibytes / 1024
}

// cpuMilliseconds is the processor time that a process has used so far.
func cpuMilliseconds(b *testing.B, pid int) (total float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		b.Skip("processor time is read from Linux's /proc")
	}
	for _, field := range strings.Fields(string(stat))[13:15] {
		ticks, err := strconv.ParseFloat(field, 64)
		Must(b, err)
		total += 10 * ticks
	}
	return total
}

// atRest returns the agent's processor time, in milliseconds a second, over a span in which the benchmark does nothing.
func (w *bench) atRest(b *testing.B, span time.Duration) float64 {
	before := cpuMilliseconds(b, w.agent.PID())
	time.Sleep(span)
	return (cpuMilliseconds(b, w.agent.PID()) - before) / span.Seconds()
}

// meter returns a function that gives the milliseconds that each of the lab's processes has used since.
// An API server goes by its cluster's name.
func (w *bench) meter(b *testing.B) func() map[string]float64 {
	pids := map[string]int{"client": os.Getpid(), "agent": w.agent.PID()}
	threads, _ := filepath.Glob("/proc/self/task/*/children")
	for _, thread := range threads {
		children, _ := os.ReadFile(thread) // A thread may have ended.
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			switch program, _ := os.Readlink("/proc/" + child + "/exe"); filepath.Base(program) {
			case "etcd":
				pids["etcd"] = pid
			case "kube-apiserver":
				dir, _ := os.Readlink("/proc/" + child + "/cwd")
				pids[filepath.Base(dir)] = pid
			}
		}
	}
	before := map[string]float64{}
	for name, pid := range pids {
		before[name] = cpuMilliseconds(b, pid)
	}
	return func() map[string]float64 {
		used := map[string]float64{}
		for name, pid := range pids {
			used[name] = cpuMilliseconds(b, pid) - before[name]
		}
		return used
	}
}

// reportCPU gives each process's milliseconds for one of n pods, and returns their sum.
func reportCPU(b *testing.B, prefix string, used map[string]float64, n int) (total float64) {
	for name, milliseconds := range used {
		b.ReportMetric(milliseconds/float64(n), prefix+name+"-CPU-ms/pod")
		total += milliseconds / float64(n)
	}
	return total
}
