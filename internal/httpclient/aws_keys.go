package httpclient

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"

	"github.com/klogtrace/klogtrace/internal/config"
)

// awsKeys finds keys in the options, and else through AWS's own chain: the
// environment, a pod's web identity, the shared files, a container's role, an instance's role.
type awsKeys struct {
	options config.AWS
	region  string
	// ofRole is the chain once it has given keys that expire. It renews those itself.
	ofRole atomic.Pointer[aws.CredentialsProvider]
}

// chain reads the environment and the files. It contacts no server.
func (k *awsKeys) chain(ctx context.Context) (aws.CredentialsProvider, error) {
	o := &k.options
	if o.AccessKeyID != "" {
		fixed := aws.Credentials{AccessKeyID: o.AccessKeyID, SecretAccessKey: string(o.SecretKey), SessionToken: string(o.SessionToken)}
		return aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return fixed, nil }), nil
	}
	loaded, err := awsconfig.LoadDefaultConfig(ctx, func(load *awsconfig.LoadOptions) error {
		load.Region = k.region
		load.CredentialsCacheOptions = func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = time.Minute }
		// Naming a profile passes over the environment, and so must naming a file.
		load.SharedConfigProfile = o.Profile
		if o.CredentialsFile != "" {
			load.SharedCredentialsFiles = []string{o.CredentialsFile}
			load.SharedConfigProfile = cmp.Or(o.Profile, os.Getenv("AWS_PROFILE"), "default")
		}
		return nil
	})
	if err != nil {
		return nil, config.Errorf("aws_auth", "check aws_profile and aws_credentials_file: %w", err)
	}
	return loaded.Credentials, nil
}

// get reads keys that do not expire anew each time, since another process may rotate them in a file.
func (k *awsKeys) get(ctx context.Context) (aws.Credentials, error) {
	provider := k.ofRole.Load()
	if provider == nil {
		chain, err := k.chain(ctx)
		if err != nil {
			return aws.Credentials{}, err
		}
		provider = &chain
	}
	keys, err := (*provider).Retrieve(ctx)
	if _, isOfProcess := errors.AsType[*processcreds.ProviderError](err); isOfProcess {
		err = errors.New("credential_process failed") // its own error quotes the output, and so the keys
	}
	if err != nil {
		return keys, config.Errorf("aws_auth", "needs keys from a role of the pod or the instance, the environment, aws_credentials_file or aws_access_key_id: %w", err)
	}
	if keys.CanExpire {
		k.ofRole.Store(provider)
	}
	return keys, nil
}
