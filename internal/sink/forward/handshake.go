package forward

import (
	"cmp"
	"crypto/rand"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/klogtrace/klogtrace/internal/config"
)

const (
	errNoHandshake = peerError("the reply is not the protocol's handshake; check that url names a forward input")
	errImpostor    = peerError("the receiver does not prove that it knows shared_key, so nothing is sent; check url")
)

// An identity is what we show to a receiver that has a shared key.
type identity struct {
	sharedKey, password config.Secret
	hostname, username  string
}

func identityOf(cfg *config.Forward) identity {
	host, _ := os.Hostname() // there is a default
	return identity{sharedKey: cfg.SharedKey, password: cfg.Password, hostname: cmp.Or(cfg.SelfHostname, host, "klogtrace"), username: cfg.Username}
}

// shakeHands reads the receiver's HELO, sends a PING, and checks the PONG. Each
// side proves that it knows the key with a digest of it and of both sides' random bytes.
func (id *identity) shakeHands(conn io.ReadWriter) error {
	helo, err := awaitReply(conn)
	if err != nil {
		return fmt.Errorf("waiting for its greeting, which a receiver without a shared key never sends: %w", err)
	}
	name := helo.name()
	options := helo.texts()
	if helo.err != nil || name != "HELO" {
		return errNoHandshake
	}
	salt := rand.Text()
	proofOf := func(hostname string) string { return digest(salt, hostname, options["nonce"], string(id.sharedKey)) }
	passwordProof := ""
	if id.username != "" {
		passwordProof = digest(options["auth"], id.username, string(id.password))
	}
	ping, _ := msgpack.Marshal([]string{"PING", id.hostname, salt, proofOf(id.hostname), id.username, passwordProof}) // strings always encode
	if _, err := conn.Write(ping); err != nil {
		return err
	}
	return readPong(conn, proofOf)
}

// readPong reads ["PONG", accepted, reason, hostname, proof].
func readPong(conn io.Reader, proofOf func(hostname string) string) error {
	const advice = "check shared_key, username and password"
	pong, err := awaitReply(conn)
	if err != nil {
		return peerError(fmt.Sprintf("the receiver ended the handshake: %v; %s", err, advice))
	}
	name := pong.name()
	accepted := pong.flag()
	reason := pong.text()
	hostname := pong.text()
	proof := pong.text()
	switch {
	case pong.err != nil || name != "PONG":
		return errNoHandshake
	case !accepted:
		return peerError(fmt.Sprintf("the receiver refused the handshake: %.200q; %s", reason, advice))
	case subtle.ConstantTimeCompare([]byte(proof), []byte(proofOf(hostname))) != 1:
		return errImpostor
	}
	return nil
}

func digest(parts ...string) string {
	sum := sha512.Sum512([]byte(strings.Join(parts, "")))
	return hex.EncodeToString(sum[:])
}
