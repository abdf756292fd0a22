package httpclient

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/klogtrace/klogtrace/internal/config"
)

const serverless = "aoss"

// An awsSigner signs requests with Signature Version 4.
type awsSigner struct {
	region, service string
	keys            awsKeys
}

// awsHost matches search-logs-abc.eu-west-1.es.amazonaws.com, and gives its region and service.
var awsHost = regexp.MustCompile(`\.([a-z0-9-]+)\.(es|aoss)\.amazonaws\.com(?:\.cn)?$`)

func newAWSSigner(options config.AWS, host string) (*awsSigner, error) {
	var regionOfHost, serviceOfHost string
	if match := awsHost.FindStringSubmatch(host); match != nil {
		regionOfHost, serviceOfHost = match[1], match[2]
	}
	s := &awsSigner{
		region:  cmp.Or(options.Region, regionOfHost, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		service: cmp.Or(options.Service, serviceOfHost, "es"),
	}
	if s.region == "" {
		return nil, config.Errorf("aws_region", "is needed beside aws_auth, such as eu-west-1")
	}
	s.keys = awsKeys{options: options, region: s.region}
	_, err := s.keys.chain(context.Background())
	return s, err
}

// sign returns the keys that it used.
func (s *awsSigner) sign(req *http.Request, body []byte, now time.Time) (aws.Credentials, error) {
	keys, err := s.keys.get(req.Context())
	if err != nil {
		return keys, err
	}
	sum := sha256.Sum256(body)
	bodyHash := hex.EncodeToString(sum[:])
	if s.service == serverless {
		// Serverless wants the hash in a header, and the length left out of the signature.
		req.Header.Set("X-Amz-Content-Sha256", bodyHash)
		length := req.ContentLength
		req.ContentLength = 0
		defer func() { req.ContentLength = length }()
	}
	// A signer remembers what it derived from a key's id, so one that was kept would miss a corrected secret.
	return keys, v4.NewSigner().SignHTTP(req.Context(), keys, req, bodyHash, s.service, s.region, now)
}
