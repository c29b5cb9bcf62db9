package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/exclave-dev/exclave/pkg/contract"
	"github.com/exclave-dev/exclave/pkg/kube/resume"
)

// followRules keeps the rules current, and their homes trusting this webhook.
func (s *server) followRules(ctx context.Context) {
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: resume.Safely(cache.NewFilteredListWatchFromClient(s.Local.CoreV1().RESTClient(), "configmaps", contract.Namespace,
			func(o *metav1.ListOptions) { o.LabelSelector = contract.ConfigLabel + "=" + contract.SteeringConfig })),
		ObjectType: &corev1.ConfigMap{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, o any) { notify(o) }},
	})
	var watching, trusting task
	defer watching.stop()
	defer trusting.stop()
	watching.restart(ctx, informer.RunWithContext)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return
	}
	for {
		homes := s.readRules(store.List())
		s.homes.Store(&homes)
		trusting.restart(ctx, func(ctx context.Context) { s.keepTrusted(ctx, homes) })
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// readRules keeps a home's last good rules when its new ones cannot be read.
func (s *server) readRules(configMaps []any) map[string]*contract.Steering {
	homes := map[string]*contract.Steering{}
	for _, item := range configMaps {
		config, steering := item.(*corev1.ConfigMap), &contract.Steering{}
		err := json.Unmarshal([]byte(config.Data[contract.SteeringKey]), steering)
		if err == nil && steering.Version != contract.SteeringVersion {
			err = fmt.Errorf("it has version %d, and this agent reads %d", steering.Version, contract.SteeringVersion)
		}
		if err != nil {
			s.Log.Error("cannot read a home's admission rules", "configMap", config.Name, "error", err)
			if steering = (*s.homes.Load())[strings.TrimPrefix(config.Name, contract.SteeringName(""))]; steering == nil {
				continue
			}
		}
		if steering.External == s.External {
			homes[steering.Home] = steering
		}
	}
	return homes
}
