package httpclient

import (
	"encoding/base64"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/klogtrace/klogtrace/internal/config"
)

// credentials authorize requests, and know what must never be quoted from a reply.
type credentials struct {
	authorization config.Secret
	tokenFile     string
	secrets       secrets
	aws           *awsSigner // nil unless requests are signed
}

func newCredentials(cfg *config.Target) (*credentials, error) {
	c := &credentials{tokenFile: cfg.BearerTokenFile}
	user, password := cfg.HTTPUser, string(cfg.HTTPPassword)
	if inURL := cfg.URL.User; user == "" && inURL != nil {
		user = inURL.Username()
		password, _ = inURL.Password()
	}
	var scheme, token string
	switch {
	case cfg.BearerToken != "":
		scheme, token = "Bearer ", string(cfg.BearerToken)
	case cfg.APIKey != "":
		scheme, token = "ApiKey ", string(cfg.APIKey)
	case user != "":
		scheme, token = "Basic ", base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	}
	c.authorization = config.Secret(scheme + token)
	c.secrets = c.secrets.with(append(possibleSecrets(cfg), token, password)...)
	if cfg.AWS.Auth {
		var err error
		if c.aws, err = newAWSSigner(cfg.AWS, cfg.URL.Hostname()); err != nil {
			return nil, err
		}
	}
	if c.tokenFile != "" {
		if _, err := c.readToken(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *credentials) readToken() (string, error) {
	content, err := os.ReadFile(c.tokenFile)
	if err != nil {
		return "", config.Errorf("bearer_token_file", "use a readable file: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	if token == "" || strings.ContainsFunc(token, unicode.IsControl) {
		return "", config.Errorf("bearer_token_file", "%s must hold a token on one line", c.tokenFile)
	}
	return token, nil
}

// authorize adds the credentials to a request, and returns its secrets.
func (c *credentials) authorize(req *http.Request, body []byte) (secrets, error) {
	switch {
	case c.aws != nil:
		keys, err := c.aws.sign(req, body, time.Now())
		return c.secrets.with(keys.SecretAccessKey, keys.SessionToken), err
	case c.tokenFile != "":
		token, err := c.readToken()
		if err != nil {
			return nil, err
		}
		req.Header.Set("Authorization", "Bearer "+token)
		return c.secrets.with(token), nil
	case c.authorization != "":
		req.Header.Set("Authorization", string(c.authorization))
	}
	return c.secrets, nil
}
