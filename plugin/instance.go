package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/klogtrace/klogtrace/internal/agent"
	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/config/version"
	"github.com/klogtrace/klogtrace/internal/logging"
	"github.com/klogtrace/klogtrace/internal/metrics"
	"github.com/klogtrace/klogtrace/internal/terminal"
)

// An instance is one [OUTPUT] section: its flusher, timer and its metrics port.
type instance struct {
	flusher     *agent.Flusher
	stopTimer   func()
	stopMetrics func()
	memory      allowance
}

func newInstance(lookup func(key string) string, log *slog.Logger) (*instance, error) {
	cfg, err := config.Load(lookup)
	if err != nil {
		return nil, err
	}
	in := &instance{stopMetrics: func() {}}
	// A pod's own host name changes with every pod, and alerts would then be repeated.
	env := agent.Env{Log: log, Now: time.Now, Zone: time.Local, Node: os.Getenv("NODE_NAME")}
	if cfg.MetricsListen != "" {
		env.Metrics = metrics.NewSet()
		if in.stopMetrics, err = env.Metrics.Serve(cfg.MetricsListen); err != nil {
			return nil, config.Errorf("metrics_listen", "use a free address of this host: %w", err)
		}
	}
	if in.flusher, err = agent.New(agent.Config{Pipeline: &cfg.Pipeline, Delivery: &cfg.Delivery, Incidents: &cfg.Incidents}, env); err != nil {
		in.stopMetrics()
		return nil, err
	}
	// Keys cannot be listed, so a misspelt one shows only by its absence here.
	log.Info(fmt.Sprintf("version %s runs with %v", version.Version, cfg))
	for _, warning := range cfg.AllWarnings() {
		log.Warn(warning)
	}
	in.memory.fit(1)
	in.flusher.Start()
	in.startTimer(min(max(cfg.TraceTimeout/4, 10*time.Millisecond), time.Second))
	return in, nil
}

func (in *instance) startTimer(period time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	in.stopTimer = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				in.memory.fit(in.flusher.Clusters())
				in.flusher.Tick(ctx)
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (in *instance) flush(tag string, chunk []byte) agent.Result {
	return in.flusher.Flush(context.Background(), tag, chunk)
}

func (in *instance) close() {
	defer in.memory.set(0)
	defer in.stopMetrics()
	in.stopTimer()
	in.flusher.Close()
}

// hostLog writes to standard error in the form of Fluent Bit's own log. It
// bypasses os.Stderr, which ends the process when it meets a closed pipe.
func hostLog(name string) *slog.Logger {
	write := func(level, message string) {
		line := fmt.Sprintf("[%s] [%5s] [output:klogtrace:%s] %s\n", time.Now().Format("2006/01/02 15:04:05"), level, name, terminal.Safe(message))
		_, _ = syscall.Write(syscall.Stderr, []byte(line)) // there is nowhere else to say it
	}
	return logging.New(write, time.Now)
}
