package agent

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/agent/link"
	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube"
	"github.com/exclave-dev/exclave/pkg/kube/resume"
)

// linkSet holds the links being served, by the name of their ConfigMap.
type linkSet struct{ sync.Map }

type servedLink struct {
	*link.Link
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (s *linkSet) get(name string) *servedLink {
	value, _ := s.Load(name)
	served, _ := value.(*servedLink)
	return served
}

func (s *linkSet) stop(name string) {
	if served := s.get(name); served != nil {
		s.Delete(name)
		served.cancel()
		served.running.Wait()
		served.Log.Info("stopped serving the link")
	}
}

// home returns a link's client of its home, or nil if the link is not served.
func (s *linkSet) home(id string) kubernetes.Interface {
	if served := s.get(contract.LinkName(id)); served != nil && served.Home.Up() {
		return served.Home.Client
	}
	return nil
}

// serveLinks starts, updates and stops links as their ConfigMaps come and go.
func (a *agent) serveLinks(ctx context.Context) error {
	_, configs := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.ConfigMap{},
		ListerWatcher: resume.Safely(cache.NewFilteredListWatchFromClient(a.local.CoreV1().RESTClient(), "configmaps", contract.Namespace,
			func(options *metav1.ListOptions) {
				options.LabelSelector = contract.ConfigLabel + "=" + contract.LinkConfig
			})),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(now any) { a.configure(ctx, now.(*corev1.ConfigMap)) },
			UpdateFunc: func(_, now any) { a.configure(ctx, now.(*corev1.ConfigMap)) },
			DeleteFunc: func(old any) {
				if name, err := cache.DeletionHandlingObjectToName(old); err == nil {
					a.links.stop(name.Name)
				}
			},
		},
	})
	configs.RunWithContext(ctx)
	for name := range a.links.Range {
		a.links.stop(name.(string))
	}
	return nil
}

func (a *agent) configure(ctx context.Context, source *corev1.ConfigMap) {
	config, err := parseConfig(source)
	switch served := a.links.get(source.Name); {
	case err != nil:
		a.Log.Error("keeping the last good config", "configMap", source.Name, "error", err)
	case !a.serves(config):
		a.links.stop(source.Name)
	case served == nil:
		if err := a.start(ctx, source.Name, config); err != nil {
			a.Log.Error("cannot serve the link", "link", config.ID, "error", err)
		}
	case !equality.Semantic.DeepEqual(served.Config(), config):
		served.Log.Info("taking a new config")
		served.Configs.Set(config)
	}
}

func (a *agent) start(ctx context.Context, name string, config *contract.Link) (err error) {
	l := &link.Link{ID: config.ID, Log: a.Log.With("link", config.ID), Local: a.local, Address: a.Address, Informers: &a.informers, ActiveWorkers: a.activeWorkers}
	l.Configs.Set(config)
	l.Home, err = kube.NewConnection(config.Home.Name)
	if err != nil {
		return err
	}
	l.Host, err = kube.NewConnection(config.Host.Name)
	if err != nil {
		return err
	}
	if a.External != nil {
		l.HostAsUser = func() (*kube.Client, error) {
			access, err := a.External.Kubeconfig(config.Host.Name)
			if err != nil {
				return nil, err
			}
			return kube.NewForAgent(access)
		}
	}
	served := &servedLink{Link: l}
	ctx, served.cancel = context.WithCancel(ctx)
	l.OpenCaches(ctx)
	for _, supplier := range a.suppliers(l) {
		served.running.Go(func() { supplier.connection.Run(ctx) })
		served.running.Go(func() { supplier.run(ctx) })
	}
	for _, part := range a.parts(l) {
		served.running.Go(func() { a.runPart(ctx, l, part) })
	}
	a.links.Store(name, served)
	l.Log.Info("serving the link", "home", config.Home.Name, "host", config.Host.Name)
	return nil
}
