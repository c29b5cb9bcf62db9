package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/exclave-dev/exclave/test/lab"
)

func addStandIns(ctx context.Context, s *stage) error {
	s.print("Each host gets a stand-in node. It reports its pods as Running, but no container runs there.")
	for _, host := range []string{"east", "west"} {
		stop, err := s.lab.Cluster(host).StartStandIn(ctx, lab.StandIn{Name: "stand-in-" + host, ReportPods: true})
		if err != nil {
			return err
		}
		s.stops = append(s.stops, stop)
	}
	return nil
}

func commitFleet(ctx context.Context, s *stage) error {
	s.say("1. The fleet is the folder clusters/, in a Git repository. In it, hq borrows east.")
	if err := os.CopyFS(filepath.Join(s.work, "clusters"), os.DirFS("clusters")); err != nil {
		return err
	}
	if _, err := s.quietly(ctx, `git init -q --bare -b main ../fleet.git; git init -q -b main; git remote add origin "$REPO"
		git config user.name Demo; git config user.email demo@example.com
		git add clusters; git commit -qm 'Declare the fleet'; git push -qu origin main`); err != nil {
		return err
	}
	return s.run(ctx, "git ls-files", "exclave validate")
}

func reconcile(ctx context.Context, s *stage) error {
	s.say("2. The reconciler makes the clusters match Git, and an agent serves the virtual node that it renders.")
	if err := s.start("reconciler", "exclave reconcile $REPO --interval 2s"); err != nil {
		return err
	}
	if err := s.start("agent", "exclave agent $REPO --peering capacity --address 127.0.0.1 --webhook-port 0"); err != nil {
		return err
	}
	if err := s.await(ctx, "kubectl --context hq get nodes", `exclave-east +Ready`); err != nil {
		return err
	}
	s.say("   The shop's account has the same rights in east as at home, and no more.")
	const canI = "kubectl --context east -n shop --as system:serviceaccount:shop:till auth can-i "
	if err := s.await(ctx, canI+"list configmaps", `yes`); err != nil {
		return err
	}
	return s.await(ctx, canI+"list secrets || true", `^no`)
}

func repairDrift(ctx context.Context, s *stage) error {
	s.say("3. Someone changes a price by hand. A watch sees the drift, and the reconciler repairs it.")
	const price = `kubectl --context hq -n shop get configmap prices -o jsonpath='{.data}'`
	if err := s.run(ctx, `kubectl --context hq -n shop patch configmap prices -p '{"data":{"coffee":"0.00"}}' -o jsonpath='{.data}'`); err != nil {
		return err
	}
	return s.await(ctx, price, `3\.20`)
}

func crossPod(ctx context.Context, s *stage) error {
	s.say("4. A pod made in hq is scheduled onto the virtual node, and crosses to east.")
	// The agent's webhook may take a moment longer than its node.
	const create = "kubectl --context hq -n shop run till --image " + lab.BusyboxImage
	if _, err := s.until(ctx, create+" --dry-run=server -o yaml", `exclave\.dev/virtual`); err != nil {
		return err
	}
	if err := s.run(ctx, create); err != nil {
		return err
	}
	const pods = " -n shop get pods -o custom-columns=NAME:.metadata.name,STATUS:.status.phase,NODE:.spec.nodeName"
	if err := s.await(ctx, "kubectl --context east"+pods, `Running +stand-in-east`); err != nil {
		return err
	}
	return s.await(ctx, "kubectl --context hq"+pods, `Running +exclave-east`)
}

func addHost(ctx context.Context, s *stage) error {
	s.say("5. One commit adds a second host.")
	if err := s.run(ctx,
		"sed s/east/west/g clusters/east.yaml | tee clusters/west.yaml",
		"git add clusters && git commit -qm 'Add west' && git push -q",
	); err != nil {
		return err
	}
	if err := s.await(ctx, "kubectl --context hq get nodes", `exclave-west +Ready`); err != nil {
		return err
	}
	return s.await(ctx, "exclave status $REPO", `hq +west +True`)
}

func rollOutApps(ctx context.Context, s *stage) error {
	s.say("6. A commit adds five Apps, and puts the hosts in waves. One App cannot run in east, so it never reaches west.")
	files, err := filepath.Abs("test/demo/testdata")
	if err != nil {
		return err
	}
	if _, err := s.quietly(ctx, "cp -R '"+files+"'/. ."); err != nil {
		return err
	}
	if err := s.run(ctx, "git add . && git commit -qm 'Add the store' && git push -q"); err != nil {
		return err
	}
	return s.await(ctx, "exclave status $REPO || true", `(?s)catalog +east, west .* True.*checkout +east [^\n]*Unhealthy.*tills +hq [^\n]* True`)
}

func servePage(ctx context.Context, s *stage) error {
	s.say("7. Two more things go amiss: a hand edit that is only reported, and a pod that fits nowhere. The page shows it all.")
	if err := s.run(ctx,
		`kubectl --context west -n store patch configmap settings -p '{"data":{"currency":"USD"}}'`,
		"kubectl --context hq -n shop run stocktake --image "+lab.BusyboxImage+
			` --override-type strategic --overrides '{"spec":{"containers":[{"name":"stocktake","resources":{"requests":{"cpu":"64"}}}]}}'`,
	); err != nil {
		return err
	}
	if err := s.start("ui", "exclave ui $REPO"); err != nil {
		return err
	}
	url, err := s.until(ctx, "head -n 1 ../ui.log", `^http://\S+\n`)
	s.page = strings.TrimSpace(url)
	return err
}
