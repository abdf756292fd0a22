package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/klogtrace/klogtrace/internal/config"
)

// TargetURL returns a copy of the url option, which must have one of the schemes.
func TargetURL(cfg *config.Target, example string, schemes ...string) (*url.URL, error) {
	if cfg.URL == nil {
		return nil, config.Errorf("url", "is needed, such as %s (Fluent Bit keeps host, port and tls to itself)", example)
	}
	if !slices.Contains(schemes, cfg.URL.Scheme) {
		return nil, config.Errorf("url", "needs the scheme %s, as in %s", strings.Join(schemes, " or "), example)
	}
	target := *cfg.URL
	return &target, nil
}

// TLSConfig applies ca_file, cert_file, key_file and insecure_skip_verify.
func TLSConfig(cfg *config.Target) (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: cfg.InsecureSkipVerify}
	if cfg.CAFile != "" {
		pem, err := os.ReadFile(cfg.CAFile)
		if err != nil {
			return nil, config.Errorf("ca_file", "use a readable PEM file: %w", err)
		}
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, config.Errorf("ca_file", "%s holds no PEM certificate", cfg.CAFile)
		}
	}
	if cfg.CertFile != "" {
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			cert, err := tls.LoadX509KeyPair(cfg.CertFile, cfg.KeyFile)
			return &cert, err
		}
		if _, err := c.GetClientCertificate(nil); err != nil {
			return nil, config.Errorf("cert_file", "use a PEM certificate that matches key_file: %w", err)
		}
	}
	return c, nil
}
