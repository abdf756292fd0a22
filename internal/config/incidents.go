package config

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// Incidents is how the plugin tells what it sees.
type Incidents struct {
	Diagnose bool
	// RulesFile is for rules.Load.
	RulesFile     string
	MetricsListen string
	Notifications Notifications
}

// OldestLiveEvidence is how old, by the wall clock, the latest evidence of an incident may be for it to alert anybody.
const OldestLiveEvidence = 10 * time.Minute

// Notifications is who is told of incidents.
type Notifications struct{ Alertmanager, Webhook Receiver }

// A Receiver is where notifications go, with its own credentials: those of the sink are never sent there.
type Receiver struct {
	URLs []*url.URL

	HTTPUser, BearerTokenFile string
	HTTPPassword, BearerToken Secret
	Header                    http.Header

	CAFile, CertFile, KeyFile string
	InsecureSkipVerify        bool
}

// Each option of a Receiver is named as the sink's, after one of these.
const (
	AlertmanagerPrefix = "alertmanager_"
	WebhookPrefix      = "notify_"
)

var incidentOptions = slices.Concat(
	[]Option{
		{Name: "diagnose", Group: PluginGroup, Default: "on", Switch: true,
			Help: "Find incidents while they happen, for events of kind `incident`, notifications and metrics",
			set:  into(parseSwitch, func(c *Config) *bool { return &c.Diagnose })},
		{Name: "metrics_listen", Group: PluginGroup,
			Help: "Address that serves Prometheus metrics at `/metrics`, as `127.0.0.1:2021`",
			set:  into(parseListenAddress, func(c *Config) *string { return &c.MetricsListen })},
		{Name: "alertmanager_url", Group: PluginGroup, secret: true, List: true,
			Help: "Every Alertmanager that gets incidents as alerts, as `http://am-0:9093,http://am-1:9093`",
			set:  into(parseWebURLs, func(c *Config) *[]*url.URL { return &c.Notifications.Alertmanager.URLs })},
	},
	receiverOptions(AlertmanagerPrefix, func(c *Config) *Receiver { return &c.Notifications.Alertmanager }),
	[]Option{
		{Name: "notify_url", Group: PluginGroup, secret: true,
			Help: "Webhook, such as Slack's, that gets a JSON `POST` when an incident opens, worsens or ends",
			set:  into(parseWebURL, func(c *Config) *[]*url.URL { return &c.Notifications.Webhook.URLs })},
	},
	receiverOptions(WebhookPrefix, func(c *Config) *Receiver { return &c.Notifications.Webhook }),
	[]Option{
		{Name: "rules", Group: DiagnosisGroup,
			Help: "YAML file of your own signatures, silences and runbook links",
			set:  into(anyText, func(c *Config) *string { return &c.RulesFile })},
	},
)

func receiverOptions(prefix string, of func(*Config) *Receiver) []Option {
	options := []Option{
		{Name: "http_user", set: into(anyText, func(c *Config) *string { return &of(c).HTTPUser })},
		{Name: "http_passwd", secret: true, set: into(parseSecret, func(c *Config) *Secret { return &of(c).HTTPPassword })},
		{Name: "bearer_token", secret: true, set: into(parseSecret, func(c *Config) *Secret { return &of(c).BearerToken })},
		{Name: "bearer_token_file", set: into(anyText, func(c *Config) *string { return &of(c).BearerTokenFile })},
		{Name: "header", secret: true, List: true, set: into(parseHeaders, func(c *Config) *http.Header { return &of(c).Header })},
		{Name: "ca_file", set: into(anyText, func(c *Config) *string { return &of(c).CAFile })},
		{Name: "cert_file", set: into(anyText, func(c *Config) *string { return &of(c).CertFile })},
		{Name: "key_file", set: into(anyText, func(c *Config) *string { return &of(c).KeyFile })},
		{Name: "insecure_skip_verify", Switch: true, set: into(parseSwitch, func(c *Config) *bool { return &of(c).InsecureSkipVerify })},
	}
	for i := range options {
		option := &options[i]
		option.Help = "Its `" + option.Name + "`"
		option.Name = prefix + option.Name
		option.Group = PluginGroup
	}
	return options
}

// parseWebURL returns a list of one. Its error does not repeat the value, which may be a secret.
func parseWebURL(s string) ([]*url.URL, error) {
	u, err := url.Parse(s)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("use a URL that starts with http:// or https://")
	case u.Port() != "" && !isPort(u.Port()):
		return nil, errors.New("use a port from 1 to 65535")
	}
	return []*url.URL{u}, nil
}

func parseWebURLs(s string) (urls []*url.URL, err error) {
	for _, item := range splitList(s) {
		one, err := parseWebURL(item)
		if err != nil {
			return nil, err
		}
		urls = append(urls, one...)
	}
	return urls, nil
}
