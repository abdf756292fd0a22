package httpclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/klogtrace/klogtrace/internal/config"
	"github.com/klogtrace/klogtrace/internal/testkit/testlog"
)

// withoutAWS hides the keys of whoever runs the test.
func withoutAWS(t *testing.T) {
	for _, name := range strings.Fields("ACCESS_KEY_ID SECRET_ACCESS_KEY SESSION_TOKEN PROFILE REGION DEFAULT_REGION " +
		"WEB_IDENTITY_TOKEN_FILE ROLE_ARN CONTAINER_CREDENTIALS_RELATIVE_URI CONTAINER_CREDENTIALS_FULL_URI") {
		t.Setenv("AWS_"+name, "")
	}
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

// The requests, keys and signatures are those of AWS's signing test suite, in
// github.com/awslabs/aws-c-auth (Apache-2.0). They are only signed, never sent.
func TestPublishedVectors(t *testing.T) {
	const token = "6e86291e8372ff2a2260956d9b8aae1d763fbf315fa00fa31553b73ebf194267"
	form := http.Header{
		"Content-Type":         {"application/x-www-form-urlencoded"},
		"X-Amz-Content-Sha256": {"9095672bbd1f56dfc5b65f3e153adc8731a4a654192329106275f4c7b24d0b6e"},
	}
	for _, v := range []struct {
		name, method, target, body string
		header                     http.Header
		token                      config.Secret
		signature                  string
	}{
		{name: "get-vanilla", method: "GET", target: "/", signature: "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"},
		{name: "get-vanilla-query-order-key-case", method: "GET", target: "/?Param2=value2&Param1=value1",
			signature: "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"},
		{name: "get-vanilla-utf8-query", method: "GET", target: "/?ሴ=bar", signature: "2cdec8eed098649ff3a119c94853b13c643bcf08f8b0a1d91e12c9027818dd04"},
		{name: "get-unreserved", method: "GET", target: "/-._~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
			signature: "07ef7494c76fa4850883e2b006601f940f8a34d404d0cfa977f52a65bbf5f24f"},
		{name: "get-vanilla-with-session-token", method: "GET", target: "/", token: token,
			signature: "07ec1639c89043aa0e3e2de82b96708f198cceab042d4a97044c66dd9f74e7f8"},
		{name: "post-vanilla-query", method: "POST", target: "/?Param1=value1", signature: "28038455d6de14eafc1f9222cf5aa6f1a96197d7deb8263271d420d138af7f11"},
		{name: "post-x-www-form-urlencoded", method: "POST", target: "/", body: "Param1=value1", header: form,
			signature: "d3875051da38690788ef43de4db0d8f280229d82040bfac253562e56c3f20e0b"},
	} {
		signer, err := newAWSSigner(config.AWS{
			Region: "us-east-1", Service: "service", AccessKeyID: "AKIDEXAMPLE", SecretKey: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY", SessionToken: v.token,
		}, "")
		testlog.Must(t, err)
		req, err := http.NewRequest(v.method, "https://example.amazonaws.com"+v.target, strings.NewReader(v.body))
		testlog.Must(t, err)
		if v.header != nil {
			req.Header = v.header
		}
		_, err = signer.sign(req, []byte(v.body), time.Date(2015, 8, 30, 12, 36, 0, 0, time.UTC))
		testlog.Must(t, err)
		_, signature, _ := strings.Cut(req.Header.Get("Authorization"), "Signature=")
		testlog.Expect(t, v.name, signature, v.signature)
	}
}

// echoSignature refuses a request, and quotes what a server would check.
func echoSignature(w http.ResponseWriter, r *http.Request) {
	text := fmt.Sprintln(r.Header.Get("Authorization"), "token", r.Header.Get("X-Amz-Security-Token"), "hash", r.Header.Get("X-Amz-Content-Sha256"), r.ContentLength)
	http.Error(w, text, http.StatusForbidden)
}

func signedPost(t *testing.T, c *Client) *Reply {
	t.Helper()
	r, err := c.Do(t.Context(), Request{Method: http.MethodPost, URL: c.URL(), Body: []byte("Param1=value1")})
	testlog.Must(t, err)
	return r
}

func TestServerlessGetsTheHashAndNoSignedLength(t *testing.T) {
	options := strings.Fields("aws_auth on aws_region eu-west-1 aws_access_key_id ID aws_secret_access_key secret aws_session_token hush-hush aws_service_name")
	r := signedPost(t, open(t, echoSignature, "", append(options, "aoss")...))
	testlog.ExpectContains(t, r.String(), "/eu-west-1/aoss/aws4_request, SignedHeaders=host;x-amz-content-sha256;", "token *** hash 9095672bbd1f", "0b6e 13")
	r = signedPost(t, open(t, echoSignature, "", append(options, "es")...))
	testlog.ExpectContains(t, r.Body, "/eu-west-1/es/aws4_request, SignedHeaders=content-length;host;", "token hush-hush")
}

func TestWhereKeysComeFrom(t *testing.T) {
	withoutAWS(t)
	const profiles = "[default]\r\naws_access_key_id = DEFAULT\r\n# aws_access_key_id = OLD\r\naws_secret_access_key = a\r\n\r\n" +
		"[logs] ; ours\naws_access_key_id=LOGS\naws_secret_access_key=b\naws_session_token=c==\n"
	file := testlog.WriteFile(t, "credentials", profiles)
	client := func(options string) *Client {
		return open(t, echoSignature, "", strings.Fields("aws_auth on aws_region r "+options)...)
	}
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	testlog.ExpectContains(t, signedPost(t, client("")).Body, "Credential=DEFAULT/")
	t.Setenv("AWS_PROFILE", "logs")
	testlog.ExpectContains(t, signedPost(t, client("")).Body, "Credential=LOGS/", "token c==")
	t.Setenv("AWS_ACCESS_KEY_ID", "ENVIRONMENT")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "d")
	testlog.ExpectContains(t, signedPost(t, client("")).Body, "Credential=ENVIRONMENT/")
	testlog.ExpectContains(t, signedPost(t, client("aws_profile default")).Body, "Credential=DEFAULT/")
	testlog.ExpectContains(t, signedPost(t, client("aws_access_key_id OPTION aws_secret_access_key e")).Body, "Credential=OPTION/")

	rotating := client("aws_credentials_file " + file)
	testlog.Must(t, os.WriteFile(file, []byte(strings.ReplaceAll(profiles, "LOGS", "ROTATED")), 0o600))
	testlog.ExpectContains(t, signedPost(t, rotating).Body, "Credential=ROTATED/")
}

func TestSigningSaysWhatIsMissing(t *testing.T) {
	withoutAWS(t)
	for want, options := range map[string]config.AWS{
		"option aws_region": {},
		"check aws_profile and aws_credentials_file: failed to get shared config profile, default": {Region: "r", CredentialsFile: testlog.WriteFile(t, "credentials", "[other]\naws_access_key_id=a\naws_secret_access_key=b")},
	} {
		_, err := newAWSSigner(options, "127.0.0.1")
		testlog.ExpectContains(t, fmt.Sprint(err), want)
	}
}

func TestMissingKeysFailEachRequestAndQuoteNoSecret(t *testing.T) {
	withoutAWS(t)
	for _, profile := range []string{"", "[default]\ncredential_process = echo hush-hush\n"} {
		t.Setenv("AWS_CONFIG_FILE", testlog.WriteFile(t, "config", profile))
		c := open(t, echoSignature, "", "aws_auth", "on", "aws_region", "r")
		_, err := c.Do(t.Context(), Request{URL: c.URL()})
		if text := fmt.Sprint(err); !strings.Contains(text, "option aws_auth: needs keys") || strings.Contains(text, "hush") {
			t.Errorf("with the profile %q: %s", profile, text)
		}
	}
}

func TestAPodsRoleIsAskedForOnce(t *testing.T) {
	expires := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	token := testlog.WriteFile(t, "token", "of-the-pod")
	for name, c := range map[string]struct {
		urlVariable, tokenVariable, reply string
	}{
		"IRSA": {"AWS_ENDPOINT_URL_STS", "AWS_WEB_IDENTITY_TOKEN_FILE",
			"<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>ROLE</AccessKeyId>" +
				"<SecretAccessKey>secret</SecretAccessKey><SessionToken>hush-hush</SessionToken><Expiration>" + expires + "</Expiration>" +
				"</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"},
		"Pod Identity": {"AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
			`{"AccessKeyId":"ROLE","SecretAccessKey":"secret","Token":"hush-hush","Expiration":"` + expires + `"}`},
	} {
		t.Run(name, func(t *testing.T) {
			withoutAWS(t)
			tokens := make(chan string, 10)
			issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				tokens <- r.FormValue("WebIdentityToken") + r.Header.Get("Authorization")
				_, _ = io.WriteString(w, c.reply)
			}))
			defer issuer.Close()
			t.Setenv(c.urlVariable, issuer.URL)
			t.Setenv(c.tokenVariable, token)
			t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/logs")
			client := open(t, echoSignature, "", "aws_auth", "on", "aws_region", "eu-west-1")
			testlog.Expect(t, "requests for keys at the start", len(tokens), 0)
			for range 2 {
				testlog.ExpectContains(t, signedPost(t, client).String(), "Credential=ROLE/", "token ***")
			}
			testlog.Expect(t, "requests for keys", len(tokens), 1)
			testlog.Expect(t, "the pod's token", <-tokens, "of-the-pod")
		})
	}
}

func TestRegionAndServiceComeFromTheHost(t *testing.T) {
	withoutAWS(t)
	t.Setenv("AWS_REGION", "elsewhere")
	for host, want := range map[string]string{
		"search-logs-abc.eu-west-1.es.amazonaws.com": "eu-west-1 es", "abc.us-east-1.aoss.amazonaws.com": "us-east-1 aoss", "logs.example.com": "elsewhere es",
	} {
		signer, err := newAWSSigner(config.AWS{AccessKeyID: "a", SecretKey: "b"}, host)
		testlog.Must(t, err)
		testlog.Expect(t, host, signer.region+" "+signer.service, want)
	}
}
