package config

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/klogtrace/klogtrace/internal/config/accessor"
)

// Delivery is where events go, and how they wait.
type Delivery struct {
	Target
	Queue
	Loki
	Elasticsearch
	Forward
	// Path is the file of the sink file.
	Path string

	// HostName is this host's name as it would stand in an event. Whoever opens a sink sets it.
	HostName string
}

// A Target is a server, and how to connect and authenticate to it.
type Target struct {
	Sink    string
	URL     *url.URL
	Timeout time.Duration

	HTTPUser, BearerTokenFile         string
	HTTPPassword, BearerToken, APIKey Secret
	Header                            http.Header
	TenantID                          string
	Gzip                              bool
	AWS                               AWS

	CAFile, CertFile, KeyFile string
	InsecureSkipVerify        bool
}

// Queue is how events wait for the target.
type Queue struct {
	StateDir    string
	QueueLimit  int64
	ExitTimeout time.Duration
}

// Loki is how events become streams, and how fast they are sent.
type Loki struct {
	Labels, StructuredMetadata []Label
	LateAfter                  time.Duration
	StreamRate, TotalRate      int64 // bytes a second
}

// Elasticsearch is how events become documents, and where they go.
type Elasticsearch struct {
	Index, LogstashPrefix, IngestPipeline      string
	LogstashFormat, GenerateID, ManageTemplate bool
	IndexFields                                bool
}

// Forward is who we are in the handshake of the forward protocol.
type Forward struct {
	SharedKey, Password    Secret
	SelfHostname, Username string
}

// WantsQueue reports whether events are to wait on disk, given a directory.
func (d *Delivery) WantsQueue() bool {
	return d.QueueLimit > 0 && slices.Contains(networkSinks, d.Sink)
}

// Destination tells the places that events can go to apart. It holds no secret.
func (d *Delivery) Destination() string {
	var address string
	if d.URL != nil {
		address = Redact(d.URL)
	}
	return strings.Join([]string{d.Sink, address, d.TenantID, d.HTTPUser, d.Index, d.LogstashPrefix}, " ")
}

// AWS is how requests are signed for Amazon OpenSearch. What is empty comes from AWS's usual variables and files.
type AWS struct {
	Auth                     bool
	Region, Service          string
	Profile, CredentialsFile string
	AccessKeyID              string
	SecretKey, SessionToken  Secret
}

// A Label is a Loki label or metadata pair: a fixed Value, or the one at Path in each event.
type Label struct {
	Name, Value string
	Path        accessor.Path
}

var (
	httpSinks    = []string{"loki", "elasticsearch", "otlp"}
	networkSinks = slices.Concat(httpSinks, forward)
	forward      = []string{"forward"}
	loki         = []string{"loki"}
	elastic      = []string{"elasticsearch"}
)

// Sinks are the values of the option sink.
var Sinks = slices.Concat([]string{"stdout", "file"}, networkSinks)

var deliveryOptions = []Option{
	{Name: "sink", Group: DeliveryGroup, Default: "stdout",
		Help: "`stdout`, `file`, `loki`, `elasticsearch` (also for OpenSearch), `otlp` or `forward`",
		set:  into(oneOf(Sinks...), func(c *Config) *string { return &c.Sink })},
	{Name: "timeout", Group: DeliveryGroup, Default: "10s",
		Help: "Deadline for one request. Without the queue, also for all the sending in one flush",
		set:  into(parsePositiveDuration, func(c *Config) *time.Duration { return &c.Timeout })},
	{Name: "state_dir", Group: DeliveryGroup,
		Help: "Directory for the queue, for what is held between flushes, and for refused events. One for each instance. " +
			"The plugin's default for a network sink is one under `/var/lib/klogtrace`",
		set: into(anyText, func(c *Config) *string { return &c.StateDir })},
	{Name: "path", Group: DeliveryGroup, Sinks: []string{"file"},
		Help: "File to append JSON lines to; follows rotation",
		set:  into(anyText, func(c *Config) *string { return &c.Path })},
	{Name: "url", Group: DeliveryGroup, Sinks: networkSinks, secret: true,
		Help: "The target, as `https://loki:3100` or, for `forward`, `tcp://host:24224` or `tls://host:24224`. A bare origin gets the usual path",
		set:  setURL},
	{Name: "ca_file", Group: DeliveryGroup, Sinks: networkSinks,
		Help: "PEM file of the authorities to trust instead of the system's",
		set:  into(anyText, func(c *Config) *string { return &c.CAFile })},
	{Name: "cert_file", Group: DeliveryGroup, Sinks: networkSinks,
		Help: "Client certificate for mutual TLS, read again for each connection",
		set:  into(anyText, func(c *Config) *string { return &c.CertFile })},
	{Name: "key_file", Group: DeliveryGroup, Sinks: networkSinks,
		Help: "Its key",
		set:  into(anyText, func(c *Config) *string { return &c.KeyFile })},
	{Name: "insecure_skip_verify", Group: DeliveryGroup, Sinks: networkSinks, Default: "off", Switch: true,
		Help: "Accept any certificate",
		set:  into(parseSwitch, func(c *Config) *bool { return &c.InsecureSkipVerify })},
	{Name: "http_user", Group: DeliveryGroup, Sinks: httpSinks,
		Help: "User for basic authentication",
		set:  into(anyText, func(c *Config) *string { return &c.HTTPUser })},
	{Name: "http_passwd", Group: DeliveryGroup, Sinks: httpSinks, secret: true,
		Help: "Its password",
		set:  into(parseSecret, func(c *Config) *Secret { return &c.HTTPPassword })},
	{Name: "bearer_token", Group: DeliveryGroup, Sinks: httpSinks, secret: true,
		Help: "Token for `Authorization: Bearer`",
		set:  into(parseSecret, func(c *Config) *Secret { return &c.BearerToken })},
	{Name: "bearer_token_file", Group: DeliveryGroup, Sinks: httpSinks,
		Help: "File with that token, read again for each request",
		set:  into(anyText, func(c *Config) *string { return &c.BearerTokenFile })},
	{Name: "header", Group: DeliveryGroup, Sinks: httpSinks, secret: true, List: true,
		Help: "More headers, as `X-Team infra, X-Env prod`, or one on each line if a value has commas",
		set:  into(parseHeaders, func(c *Config) *http.Header { return &c.Header })},
	{Name: "compress", Group: DeliveryGroup, Sinks: httpSinks, Default: "none",
		Help: "`gzip` or `none`. Loki gets protobuf with snappy or, with `gzip`, JSON",
		set:  setCompress},
	{Name: "labels", Group: DeliveryGroup, Sinks: loki, Default: "job=klogtrace,$kind,$level", List: true,
		Help: "`name=value`, `$key` or `name=$key['inner']`, over the event. Unless it is listed, `node` is added: `kubernetes.host`, else the host name",
		set:  into(parseLabels, func(c *Config) *[]Label { return &c.Labels })},
	{Name: "structured_metadata", Group: DeliveryGroup, Sinks: loki, List: true,
		Help: "In the form of `labels`",
		set:  into(parseLabels, func(c *Config) *[]Label { return &c.StructuredMetadata })},
	{Name: "tenant_id", Group: DeliveryGroup, Sinks: loki,
		Help: "Sent as `X-Scope-OrgID`",
		set:  into(parseTenant, func(c *Config) *string { return &c.TenantID })},
	{Name: "late_after", Group: DeliveryGroup, Sinks: loki, Default: "30m",
		Help: "An event that is older when it is sent gets the label `late`, so that Loki takes it in any order. At most `50m`; `0` turns it off",
		set:  into(parseLateAfter, func(c *Config) *time.Duration { return &c.LateAfter })},
	{Name: "stream_rate", Group: DeliveryGroup, Sinks: loki, Default: "1000K",
		Help: "Most bytes a second for one stream, to stay under the rate at which Loki shards it. `0` is no limit",
		set:  into(parseSize, func(c *Config) *int64 { return &c.StreamRate })},
	{Name: "total_rate", Group: DeliveryGroup, Sinks: loki, Default: "3900K",
		Help: "Most bytes a second for all streams, to stay under the tenant's limit. Busy kinds are spread over as many streams as that takes. `0` is no limit",
		set:  into(parseSize, func(c *Config) *int64 { return &c.TotalRate })},
	{Name: "index", Group: DeliveryGroup, Sinks: elastic, Default: "klogtrace",
		Help: "Index or data stream",
		set:  into(parseIndex, func(c *Config) *string { return &c.Index })},
	{Name: "logstash_format", Group: DeliveryGroup, Sinks: elastic, Default: "off", Switch: true,
		Help: "Write to `PREFIX-YYYY.MM.DD`, by the event's time",
		set:  into(parseSwitch, func(c *Config) *bool { return &c.LogstashFormat })},
	{Name: "logstash_prefix", Group: DeliveryGroup, Sinks: elastic,
		Help: "That prefix; `index` if unset",
		set:  into(parseIndex, func(c *Config) *string { return &c.LogstashPrefix })},
	{Name: "pipeline", Group: DeliveryGroup, Sinks: elastic,
		Help: "Ingest pipeline",
		set:  into(anyText, func(c *Config) *string { return &c.IngestPipeline })},
	{Name: "http_api_key", Group: DeliveryGroup, Sinks: elastic, secret: true,
		Help: "Encoded key for `Authorization: ApiKey`",
		set:  into(parseSecret, func(c *Config) *Secret { return &c.APIKey })},
	{Name: "generate_id", Group: DeliveryGroup, Sinks: elastic, Default: "on", Switch: true,
		Help: "Send `id` as `_id`, so that a repeat is stored once",
		set:  into(parseSwitch, func(c *Config) *bool { return &c.GenerateID })},
	{Name: "manage_template", Group: DeliveryGroup, Sinks: elastic, Default: "on", Switch: true,
		Help: "Install the index template if it is missing. Lacking the right to is a warning",
		set:  into(parseSwitch, func(c *Config) *bool { return &c.ManageTemplate })},
	{Name: "index_fields", Group: DeliveryGroup, Sinks: elastic, Default: "on", Switch: true,
		Help: "Add the key `pairs` to each document, through which its fields can be searched",
		set:  into(parseSwitch, func(c *Config) *bool { return &c.IndexFields })},
	{Name: "aws_auth", Group: DeliveryGroup, Sinks: elastic, Default: "off", Switch: true,
		Help: "Sign requests with AWS Signature Version 4, for Amazon OpenSearch",
		set:  into(parseSwitch, func(c *Config) *bool { return &c.AWS.Auth })},
	{Name: "aws_region", Group: DeliveryGroup, Sinks: elastic,
		Help: "Its region; else the one in `url`, `AWS_REGION` or `AWS_DEFAULT_REGION`",
		set:  into(anyText, func(c *Config) *string { return &c.AWS.Region })},
	{Name: "aws_service_name", Group: DeliveryGroup, Sinks: elastic,
		Help: "`es`, or `aoss` for Serverless; else the one in `url`, or `es`",
		set:  into(oneOf("es", "aoss"), func(c *Config) *string { return &c.AWS.Service })},
	{Name: "aws_access_key_id", Group: DeliveryGroup, Sinks: elastic,
		Help: "Access key; else AWS's own chain finds one, also that of a pod's or an instance's role",
		set:  into(anyText, func(c *Config) *string { return &c.AWS.AccessKeyID })},
	{Name: "aws_secret_access_key", Group: DeliveryGroup, Sinks: elastic, secret: true,
		Help: "Its secret",
		set:  into(parseSecret, func(c *Config) *Secret { return &c.AWS.SecretKey })},
	{Name: "aws_session_token", Group: DeliveryGroup, Sinks: elastic, secret: true,
		Help: "Its session token, if it is temporary",
		set:  into(parseSecret, func(c *Config) *Secret { return &c.AWS.SessionToken })},
	{Name: "aws_credentials_file", Group: DeliveryGroup, Sinks: elastic,
		Help: "File in the form of `~/.aws/credentials`, read again for each request",
		set:  into(anyText, func(c *Config) *string { return &c.AWS.CredentialsFile })},
	{Name: "aws_profile", Group: DeliveryGroup, Sinks: elastic,
		Help: "Its section; else `AWS_PROFILE` or `default`",
		set:  into(anyText, func(c *Config) *string { return &c.AWS.Profile })},
	{Name: "shared_key", Group: DeliveryGroup, Sinks: forward, secret: true,
		Help: "The receiver's shared key",
		set:  into(parseSecret, func(c *Config) *Secret { return &c.SharedKey })},
	{Name: "self_hostname", Group: DeliveryGroup, Sinks: forward,
		Help: "Our name in that handshake; the host's if unset",
		set:  into(anyText, func(c *Config) *string { return &c.SelfHostname })},
	{Name: "username", Group: DeliveryGroup, Sinks: forward,
		Help: "User, if the receiver asks for one besides its key",
		set:  into(anyText, func(c *Config) *string { return &c.Username })},
	{Name: "password", Group: DeliveryGroup, Sinks: forward, secret: true,
		Help: "Its password",
		set:  into(parseSecret, func(c *Config) *Secret { return &c.Password })},

	{Name: "queue_limit", Group: PluginGroup, Sinks: networkSinks, Default: "256M",
		Help: "Most disk space for queued and refused events in `state_dir`. With `0`, each flush sends its own events and waits for the answer",
		set:  into(parseSize, func(c *Config) *int64 { return &c.QueueLimit })},
	{Name: "exit_timeout", Group: PluginGroup, Sinks: networkSinks, Default: "30s",
		Help: "How long an exit or a reload goes on sending from the queue, while sends succeed",
		set:  into(parseDuration, func(c *Config) *time.Duration { return &c.ExitTimeout })},
}

func (c *Config) checkDelivery() error {
	var credentials []string
	for _, name := range []string{"http_user", "bearer_token", "bearer_token_file", "http_api_key"} {
		if c.Given(name) {
			credentials = append(credentials, name)
		}
	}
	if c.AWS.Auth {
		credentials = append(credentials, "aws_auth")
	}
	switch {
	case len(credentials) > 1:
		return Errorf(credentials[1], "cannot be used with %s; set one way to authenticate", credentials[0])
	case c.HTTPPassword != "" && c.HTTPUser == "":
		return Errorf("http_user", "is needed beside http_passwd")
	case c.Password != "" && c.Username == "":
		return Errorf("username", "is needed beside password")
	case c.Username != "" && c.SharedKey == "" && c.Sink == "forward":
		return Errorf("shared_key", "is needed beside username")
	case c.AWS.SecretKey != "" && c.AWS.AccessKeyID == "":
		return Errorf("aws_access_key_id", "is needed beside aws_secret_access_key")
	case c.AWS.AccessKeyID != "" && c.AWS.SecretKey == "":
		return Errorf("aws_secret_access_key", "is needed beside aws_access_key_id")
	case c.CertFile != "" && c.KeyFile == "":
		return Errorf("key_file", "is needed beside cert_file")
	case c.KeyFile != "" && c.CertFile == "":
		return Errorf("cert_file", "is needed beside key_file")
	}
	return nil
}
