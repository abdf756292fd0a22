package config

// Incidents is how the plugin tells what it sees.
type Incidents struct {
	MetricsListen string
}

var incidentOptions = []Option{
	{Name: "metrics_listen", Group: PluginGroup,
		Help: "Address that serves Prometheus metrics at `/metrics`, as `127.0.0.1:2021`",
		set:  into(parseListenAddress, func(c *Config) *string { return &c.MetricsListen })},
}
