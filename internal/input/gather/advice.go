package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// An advice is for the cases that its sign matches. It may use the sign's groups, as ${1}.
type advice struct {
	sign *regexp.Regexp
	text string
}

func firstAdvice(all []advice, about string) string {
	for _, a := range all {
		if found := a.sign.FindStringSubmatchIndex(about); found != nil {
			return string(a.sign.ExpandString(nil, a.text, about, found))
		}
	}
	return ""
}

var adviceOnErrors = []advice{
	{regexp.MustCompile(`Forbidden`), "this user needs get and list on pods, and get on pods/log, in kube-system"},
	{regexp.MustCompile(`Unauthorized|must be logged in|getting credentials`), "sign in again, until kubectl get pods works"},
	{regexp.MustCompile(`Error from server.*(dial|timeout|EOF|proxy error)`), "the API server cannot reach that kubelet, so run klogtrace report --from node on its machine"},
	{regexp.MustCompile(`was refused|connection refused|no route|timeout|timed out|EOF|ServiceUnavailable|InternalError|etcdserver`),
		"the API server does not answer, so check your network, or run klogtrace report --from node on a machine of the control plane"},
}

func withAdvice(err error) error {
	if err == nil {
		return nil
	}
	if text := firstAdvice(adviceOnErrors, err.Error()); text != "" {
		return fmt.Errorf("%w; %s", err, text)
	}
	return err
}

const (
	exportOfEKS = "EKS keeps the logs in CloudWatch, if its control plane logging is on. Export them and report on that: " +
		"aws logs tail /aws/eks/${name}/cluster --region ${region} --since 1h > eks.log"
	exportOfGKE = "GKE keeps the logs in Cloud Logging, if its control plane logs are on. Export them and report on that: " +
		`gcloud logging read "resource.labels.cluster_name=${name} AND resource.type=(k8s_control_plane_component OR k8s_cluster)" --project ${project} --freshness 1h --format json > gke.json`
	exportOfAKS = "AKS keeps the logs in Log Analytics, if a diagnostic setting sends them there. Export them and report on that: " +
		`az monitor log-analytics query --workspace WORKSPACE_ID --analytics-query "AKSControlPlane | where TimeGenerated > ago(1h) and _ResourceId endswith '/${name}'" --output json > aks.json`
)

var withPlaceholders = strings.NewReplacer("${name}", "NAME", "${region}", "REGION", "${project}", "PROJECT")

// adviceOnDistributions is matched against the cluster's name in the kubeconfig, its server's URL and its version, with spaces between.
var adviceOnDistributions = []advice{
	{regexp.MustCompile(`^arn:[\w-]+:eks:(?P<region>[\w-]+):\d+:cluster/(?P<name>[\w-]+) `), exportOfEKS},
	{regexp.MustCompile(`^(?P<name>[\w-]+)\.(?P<region>[\w-]+)\.eksctl\.io `), exportOfEKS},
	{regexp.MustCompile(`\.eks\.amazonaws\.com|-eks-`), withPlaceholders.Replace(exportOfEKS)},
	{regexp.MustCompile(`^gke_(?P<project>[a-z\d:.-]+)_[a-z\d-]+_(?P<name>[\w-]+) `), exportOfGKE},
	{regexp.MustCompile(`-gke\.`), withPlaceholders.Replace(exportOfGKE)},
	{regexp.MustCompile(`^(?P<name>[\w-]+) \S+\.azmk8s\.io`), exportOfAKS},
	{regexp.MustCompile(`\+k3s`), "k3s runs it all in one process, so run klogtrace report --from node on a server"},
}

func (c *cluster) adviceOnDistribution(version string) string {
	return firstAdvice(adviceOnDistributions, c.entry.Name+" "+c.entry.Cluster.Server+" "+version)
}

// explainRefusal is for a failure to list pods. On a managed cluster, no right or machine would help.
func (c *cluster) explainRefusal(err error) error {
	if text := c.adviceOnDistribution(""); text != "" {
		return fmt.Errorf("%w. %s", err, text)
	}
	return withAdvice(err)
}

func (c *cluster) explainNoPods(ctx context.Context) error {
	var versions struct{ ServerVersion struct{ GitVersion string } }
	_ = c.kubectlJSON(ctx, &versions, "version") // without it, the advice is less exact
	return errors.New("no pod runs the API server. " + cmp.Or(c.adviceOnDistribution(versions.ServerVersion.GitVersion),
		"If a provider runs the control plane, export its logs there and report on that; if you do, run klogtrace report --from node on one of its machines"))
}
