package endtoend

import (
	"fmt"
	"net"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
	"github.com/klogtrace/klogtrace/internal/testkit/testloki"
	"github.com/klogtrace/klogtrace/test/fluentbit"
	"github.com/klogtrace/klogtrace/test/host"
	"github.com/klogtrace/klogtrace/test/process"
)

func TestFluentBitGivesTheSameTracesFromEveryRuntime(t *testing.T) {
	want := testlog.Where(host.Parse(t, testlog.Path(testlog.ClusterB)), "kind", "trace")
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for _, c := range []struct{ form, parser string }{
			{"plain", ""}, {"cri", ""}, {"cri", "cri"}, {"cri-partial", ""}, {"cri-partial", "cri"},
			{"docker", ""}, {"docker", "docker"}, {"docker-partial", "docker"},
		} {
			t.Run(c.form+"/"+c.parser, func(t *testing.T) {
				t.Parallel()
				input := fluentbit.Tail(testlog.WriteFile(t, "log", testlog.Join(testlog.Wrap(clusterB, testlog.Forms[c.form]))))
				if c.parser != "" {
					input = append(input, "-p", "multiline.parser="+c.parser)
				}
				args := slices.Concat([]string{"-q", "-e", host.Plugin}, input, fluentbit.Output("klogtrace", "kinds", "trace"))
				testlog.ExpectSame(t, testlog.Events(t, process.Output(t, exec.Command(string(binary), args...))), want, "id", "tag", "stream")
			})
		}
	})
}

func startLoki(t *testing.T) (loki *testloki.Loki, url string) {
	loki = new(testloki.Loki)
	server := httptest.NewServer(loki)
	t.Cleanup(server.Close)
	return loki, server.URL
}

func awaitClusterB(t *testing.T, agent fluentbit.Agent, lines func() string) {
	t.Helper()
	agent.Await("193 entries", func() bool { return strings.Count(lines(), `"caller":`) >= 193 })
	testlog.Expect(t, "exit code", agent.Stop(), 0)
	events := testlog.Entries(testlog.Events(t, lines()))
	// Without a date in the log, its year is that of the day the test runs.
	testlog.ExpectSame(t, events, testlog.Entries(host.Parse(t, testlog.Path(testlog.ClusterB))), "id", "tag", "time")
}

// jsonLines returns the events among a Fluent Bit's output.
func jsonLines(agent fluentbit.Agent) func() string {
	return func() (events string) {
		for line := range strings.Lines(agent.Log()) {
			if strings.HasPrefix(line, "{") {
				events += line
			}
		}
		return events
	}
}

func TestShippedConfigsPrintEvents(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for _, config := range []string{"conf/fluent-bit.conf", "conf/fluent-bit.yaml"} {
			agent := binary.Start(t, fluentbit.NewInstall(t), config, "KLOGTRACE_LOG="+testlog.WriteFile(t, "log", testlog.Join(clusterB)))
			awaitClusterB(t, agent, jsonLines(agent))
		}
	})
}

func startAggregator(t *testing.T, binary fluentbit.Binary, start func(port string) fluentbit.Agent) (fluentbit.Agent, string) {
	_, port, _ := net.SplitHostPort(testlog.FreeAddress(t))
	aggregator := start(port)
	aggregator.Await(binary.Version()+" to listen", func() bool { return aggregator.Starts() > 0 })
	return aggregator, port
}

func stock(t *testing.T, binary fluentbit.Binary, args ...[]string) fluentbit.Agent {
	return fluentbit.Agent{Process: process.Start(t, exec.Command(string(binary), slices.Concat(args...)...))}
}

func TestEventsAreForwardedToAStockAggregator(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		aggregator, port := startAggregator(t, binary, func(port string) fluentbit.Agent {
			return stock(t, binary, []string{"-i", "forward", "-p", "listen=127.0.0.1", "-p", "port=" + port},
				fluentbit.Output("stdout", "format", "json_lines", "json_date_key", "false"))
		})
		log := testlog.WriteFile(t, "log", testlog.Join(clusterB))
		binary.Start(t, fluentbit.NewInstall(t), "conf/forward.conf", "KLOGTRACE_LOG="+log, "KLOGTRACE_URL=tcp://127.0.0.1:"+port)
		awaitClusterB(t, aggregator, jsonLines(aggregator))
	})
}

func TestAggregatorParsesForAStockAgent(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		loki, url := startLoki(t)
		aggregator, port := startAggregator(t, binary, func(port string) fluentbit.Agent {
			return binary.Start(t, fluentbit.NewInstall(t), "conf/aggregator.conf", "KLOGTRACE_LISTEN=127.0.0.1", "KLOGTRACE_PORT="+port, "KLOGTRACE_URL="+url)
		})
		stock(t, binary, fluentbit.Tail(testlog.WriteFile(t, "log", testlog.Join(clusterB))),
			fluentbit.Output("forward", "host", "127.0.0.1", "port", port, "tag", "kube.kube-apiserver-cp1"))
		awaitClusterB(t, aggregator, loki.Lines)
	})
}

func TestAggregatorTakesTheControlPlanesLogsAndNoOther(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		loki, url := startLoki(t)
		aggregator, port := startAggregator(t, binary, func(port string) fluentbit.Agent {
			return binary.Start(t, fluentbit.NewInstall(t), "conf/aggregator.conf", "KLOGTRACE_LISTEN=127.0.0.1", "KLOGTRACE_PORT="+port, "KLOGTRACE_URL="+url)
		})
		const containers = "kube.var.log.containers."
		ours := []string{"klog.kube-apiserver-cp1.log.audit"}
		for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			ours = append(ours, containers+program+"-cp1_kube-system_"+program+"-ab12.log")
		}
		for _, tag := range append([]string{containers + "audit-0_shop_etcd-ab12.log"}, ours...) {
			args := slices.Concat(fluentbit.Tail(testlog.WriteFile(t, "log", lineOfNow(tag))), fluentbit.Output("forward", "host", "127.0.0.1", "port", port, "tag", tag))
			process.Output(t, exec.Command(string(binary), args...))
		}
		aggregator.Await("five lines", func() bool { return len(loki.Entries()) >= len(ours) })
		testlog.Expect(t, "exit code", aggregator.Stop(), 0)
		events := testlog.Events(t, loki.Lines())
		tags := strings.Fields(testlog.Column(events, "tag"))
		slices.Sort(tags)
		testlog.Expect(t, "tags", strings.Join(tags, " "), strings.Join(ours, " "))
		testlog.Expect(t, "the audit log's server", testlog.Column(testlog.Where(events, "tag", ours[0]), "server"), "kube-apiserver-cp1")
	})
}

// Fluent Bit keeps a chunk open for each tag, and a fleet has many more than one machine.
func TestAggregatorLosesNothingOfHundredsOfLogs(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		const logs = 600
		loki, url := startLoki(t)
		aggregator, port := startAggregator(t, binary, func(port string) fluentbit.Agent {
			return binary.Start(t, fluentbit.NewInstall(t), "conf/aggregator.conf", "KLOGTRACE_LISTEN=127.0.0.1", "KLOGTRACE_PORT="+port, "KLOGTRACE_URL="+url)
		})
		dir := t.TempDir()
		for i := range logs {
			testlog.AppendFile(t, filepath.Join(dir, fmt.Sprint("kube-apiserver-", i)), lineOfNow(fmt.Sprint("line ", i)))
		}
		stock(t, binary, []string{"-i", "tail", "-p", "path=" + dir + "/*", "-p", "read_from_head=on", "-t", "klog.*"},
			fluentbit.Output("forward", "host", "127.0.0.1", "port", port))
		aggregator.Await("a line of each log", func() bool { return len(loki.Entries()) >= logs })
		testlog.ExpectLacks(t, aggregator.Log(), "paused")
	})
}

func TestHotReloadInsideABlock(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		for _, config := range []string{"conf/loki.conf", "conf/loki.yaml"} {
			loki, url := startLoki(t)
			log := filepath.Join(t.TempDir(), "log")
			testlog.AppendFile(t, log, testlog.Join(clusterB[:insideBlock]))
			agent := binary.Start(t, fluentbit.NewInstall(t), config, "KLOGTRACE_LOG="+log, "KLOGTRACE_URL="+url)
			agent.Await("the first lines", func() bool { return len(loki.Entries()) > 0 })
			agent.Reload()
			testlog.AppendFile(t, log, testlog.Join(clusterB[insideBlock:]))
			awaitClusterB(t, agent, loki.Lines)
		}
	})
}

// With workers, the host crashes by about the third.
func TestShippedConfigsSurviveReloads(t *testing.T) {
	fluentbit.Each(t, func(t *testing.T, binary fluentbit.Binary) {
		_, url := startLoki(t)
		var agents []fluentbit.Agent
		for _, config := range []string{
			"fluent-bit.conf", "fluent-bit.yaml", "loki.conf", "loki.yaml", "elasticsearch.conf", "elasticsearch.yaml",
			"lean.conf", "lean.yaml", "forward.conf", "aggregator.conf",
		} {
			target := url
			if config == "forward.conf" {
				target = "tcp://" + testlog.FreeAddress(t)
			}
			_, port, _ := net.SplitHostPort(testlog.FreeAddress(t))
			agents = append(agents, binary.Start(t, fluentbit.NewInstall(t), "conf/"+config, "KLOGTRACE_URL="+target,
				"KLOGTRACE_LOG="+testlog.WriteFile(t, "log", testlog.Join(clusterB)), "KLOGTRACE_LISTEN=127.0.0.1", "KLOGTRACE_PORT="+port))
		}
		for range 5 {
			fluentbit.Reload(agents...)
		}
		for _, agent := range agents {
			testlog.Expect(t, agent.Args[2]+" starts a worker", strings.Contains(agent.Log(), "worker #0"), false)
			agent.Signal(syscall.SIGTERM)
		}
		for _, agent := range agents {
			testlog.Expect(t, "the exit code with "+agent.Args[2], agent.ExitCode(), 0)
		}
	})
}

func lineOfNow(message string) string {
	return fmt.Sprintf("%s       1 a.go:1] %s\n", time.Now().UTC().Format("I0102 15:04:05.000000"), message)
}
