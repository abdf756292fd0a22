package gather

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// FromClusters gathers through the user's own kubectl. An empty kubeconfig, or no contexts, leaves the choice to kubectl.
func FromClusters(ctx context.Context, opts Options, kubeconfig string, contexts []string) (*Logs, error) {
	if _, err := exec.LookPath("kubectl"); err != nil {
		return nil, errors.New("--from cluster needs kubectl, which is not on PATH; see https://kubernetes.io/docs/tasks/tools/")
	}
	if len(contexts) == 0 {
		contexts = []string{""}
	}
	const mostAtOnce = 4 // commands for one cluster, which may be in trouble already
	logs := &Logs{opts: opts}
	var clusters sync.WaitGroup
	for _, name := range slices.Compact(slices.Sorted(slices.Values(contexts))) {
		c := &cluster{Logs: logs, name: name, slots: make(chan struct{}, mostAtOnce)}
		if kubeconfig != "" {
			c.flags = append(c.flags, "--kubeconfig="+kubeconfig)
		}
		if name != "" {
			c.flags = append(c.flags, "--context="+name)
		}
		clusters.Go(func() { c.gather(ctx) })
	}
	clusters.Wait()
	logs.sort()
	return logs, nil
}

// A cluster is one context of a kubeconfig.
type cluster struct {
	*Logs
	name    string
	flags   []string
	entry   kubeconfigEntry
	slots   chan struct{}
	fetches sync.WaitGroup
	gotAny  atomic.Bool
}

type kubeconfigEntry struct {
	Name    string
	Cluster struct{ Server string }
}

func (c *cluster) kubectl(ctx context.Context, out io.Writer, args ...string) error {
	c.slots <- struct{}{}
	defer func() { <-c.slots }()
	return c.run(ctx, out, "kubectl", slices.Concat(c.flags, args)...)
}

func (c *cluster) kubectlJSON(ctx context.Context, into any, args ...string) error {
	var out bytes.Buffer
	if err := c.kubectl(ctx, &out, append(args, "--output=json")...); err != nil {
		return err
	}
	if err := json.Unmarshal(out.Bytes(), into); err != nil {
		return fmt.Errorf("kubectl %s printed no JSON that can be read: %w", args[0], err)
	}
	return nil
}

func (c *cluster) gather(ctx context.Context) {
	err := c.readKubeconfig(ctx)
	if err == nil {
		err = c.fetchPods(ctx)
	}
	c.fetches.Wait()
	if err != nil {
		c.miss("%s: %v", cmp.Or(c.name, "the cluster"), err)
	}
	if !c.gotAny.Load() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.Failed++
	}
}

func (c *cluster) readKubeconfig(ctx context.Context) error {
	var config struct {
		Context  string `json:"current-context"`
		Clusters []kubeconfigEntry
	}
	err := c.kubectlJSON(ctx, &config, "config", "view", "--minify")
	if err != nil && c.flags == nil && os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		return nil // in a pod, kubectl needs no kubeconfig
	} else if err != nil {
		return fmt.Errorf("%w; check --kubeconfig and --context against kubectl config get-contexts", err)
	}
	c.name = cmp.Or(c.name, config.Context)
	if len(config.Clusters) > 0 {
		c.entry = config.Clusters[0]
	}
	return nil
}

// A labelling is how some installers mark the pods of the control plane.
type labelling struct {
	where, label string
	// programs has the name of each pod's log, by the label's value.
	programs map[string]string
	// auditPath is set if the API server's flags do not show it.
	auditPath string
}

var labellings = []labelling{
	{where: "--namespace=kube-system", label: "component", programs: named(nil)}, // kubeadm, RKE2, kind and minikube
	{where: "--namespace=kube-system", label: "k8s-app", // kOps and Talos
		programs: named(map[string]string{"etcd-manager-main": "etcd", "etcd-manager-events": "etcd-events"})},
	{where: "--all-namespaces", label: "app", auditPath: "/var/log/kube-apiserver/audit.log", // OpenShift
		programs: map[string]string{
			"openshift-kube-apiserver": apiServer, "etcd": "etcd", "kube-controller-manager": "kube-controller-manager", "openshift-kube-scheduler": "kube-scheduler",
		}},
}

// named returns the programs under their own names, and some more.
func named(more map[string]string) map[string]string {
	all := make(map[string]string)
	for _, program := range programs {
		all[program] = program
	}
	maps.Copy(all, more)
	return all
}

// fetchPods starts to fetch the pods of the first labelling that finds an API server.
func (c *cluster) fetchPods(ctx context.Context) error {
	for i, by := range labellings {
		var list struct{ Items []pod }
		selector := fmt.Sprintf("--selector=%s in (%s)", by.label, strings.Join(slices.Sorted(maps.Keys(by.programs)), ","))
		if err := c.kubectlJSON(ctx, &list, "get", "pods", by.where, selector); err != nil && i == 0 {
			return c.explainRefusal(err)
		}
		pods := slices.DeleteFunc(list.Items, func(p pod) bool {
			return p.Metadata.Namespace != "kube-system" && !strings.HasPrefix(p.Metadata.Namespace, "openshift-")
		})
		if !slices.ContainsFunc(pods, func(p pod) bool { return by.programs[p.Metadata.Labels[by.label]] == apiServer }) {
			continue
		}
		for _, p := range pods {
			c.fetchPod(ctx, &p, &by)
		}
		if !slices.ContainsFunc(pods, func(p pod) bool { return by.programs[p.Metadata.Labels[by.label]] == "etcd" }) {
			c.say("%s: etcd runs in no pod, so its log was not gathered", c.name)
		}
		return nil
	}
	return c.explainNoPods(ctx)
}

func (c *cluster) start(ctx context.Context, name string, args ...string) {
	c.fetches.Go(func() {
		gotAny := c.fetch(c.name, name, func(out io.Writer) error { return withAdvice(c.kubectl(ctx, out, args...)) })
		if gotAny {
			c.gotAny.Store(true)
		}
	})
}

func (c *cluster) fetchPod(ctx context.Context, p *pod, by *labelling) {
	program, container := by.programs[p.Metadata.Labels[by.label]], p.mainContainer().Name
	node := cmp.Or(p.Spec.NodeName, p.Metadata.Name)
	// The runtime's timestamps give the year and the zone, which klog leaves out.
	args := []string{"logs", "--namespace=" + p.Metadata.Namespace, "pod/" + p.Metadata.Name, "--container=" + container, "--timestamps"}
	if !c.opts.Since.IsZero() {
		args = append(args, "--since-time="+c.opts.Since.UTC().Format(time.RFC3339))
	}
	c.start(ctx, node+"/"+program+".log", args...)
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == container && status.LastState.Terminated.FinishedAt.After(c.opts.Since) {
			c.start(ctx, node+"/"+program+".log.1", slices.Concat(args, []string{"--previous"})...)
			if status.RestartCount > 1 {
				c.say("%s: %s has restarted %d times, and kubectl gives only the last two logs", c.name, p.Metadata.Name, status.RestartCount)
			}
		}
	}
	if program == apiServer {
		c.fetches.Go(func() { c.fetchAudit(ctx, p, by.auditPath) })
	}
}

var linkInListing = regexp.MustCompile(`href="([^"/]+)"`)

// fetchAudit uses the kubelet's server for /var/log, through the API server.
func (c *cluster) fetchAudit(ctx context.Context, p *pod, usualPath string) {
	node := p.Spec.NodeName
	file, isOnNode := p.auditPath()
	if file == "" {
		file, isOnNode = usualPath, true
	}
	served, isServed := strings.CutPrefix(file, "/var/log/")
	switch {
	case file == "":
		c.say("%s: %s writes no audit log to a file", c.name, p.Metadata.Name)
		return
	case !isOnNode:
		c.miss("%s: the audit log %s stays inside the container of %s; give it a hostPath below /var/log", c.name, file, p.Metadata.Name)
		return
	case !isServed:
		c.miss("%s: the audit log of %s is at %s, and a kubelet serves only /var/log; run --from node there", c.name, node, file)
		return
	}
	folder := path.Join("/api/v1/nodes", node, "proxy/logs", path.Dir(served)) + "/"
	var listing bytes.Buffer
	if err := c.kubectl(ctx, &listing, "get", "--raw="+folder); err != nil {
		c.miss("%s: the audit log of %s could not be fetched: %v; that needs get on nodes/proxy, and a kubelet with enableSystemLogHandler", c.name, node, err)
		return
	}
	var inFolder []string
	for _, link := range linkInListing.FindAllStringSubmatch(listing.String(), -1) {
		inFolder = append(inFolder, link[1])
	}
	for remote, name := range auditFiles(path.Base(served), inFolder, c.opts.sinceOrLastHour()) {
		c.start(ctx, node+"/"+name, "get", "--raw="+folder+url.PathEscape(remote))
	}
}
