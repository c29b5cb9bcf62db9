package source

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Secret returns the credentials that this source uses, laid out for
// Credentials.Dir. It is empty when the source needs none.
func (s *Source) Secret() (map[string][]byte, error) {
	r, ok := s.origin.(*remote)
	if !ok {
		return nil, nil
	}
	secrets, err := r.credentials.read(r.endpoint)
	if err != nil {
		return nil, err
	}
	data := map[string][]byte{}
	texts := map[string]string{"username": secrets.username, "password": secrets.password, "bearerToken": secrets.bearerToken}
	if secrets.app != (githubApp{}) {
		texts = map[string]string{}
		for key, text := range secrets.app.keys() {
			texts[key] = *text
		}
	}
	files := map[string]string{"ca.crt": secrets.caFile}
	if r.endpoint.Protocol == "ssh" {
		// A person's own keys, from the SSH agent or ~/.ssh, are not handed to a cluster unasked.
		if secrets.keyFile == "" {
			return nil, errors.New("a pod cannot use your own SSH keys; name a deploy key with --git-ssh-key")
		}
		texts, files = map[string]string{"password": secrets.password}, map[string]string{"identity": secrets.keyFile}
		data["known_hosts"], err = r.knownHosts(secrets.knownHostsFile)
		if err != nil {
			return nil, err
		}
	}
	for key, text := range texts {
		if text != "" {
			data[key] = []byte(text)
		}
	}
	for key, file := range files {
		if file == "" {
			continue
		}
		data[key], err = os.ReadFile(file)
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}

// knownHosts returns a named file whole, and of the user's own only this server's keys.
func (r *remote) knownHosts(file string) ([]byte, error) {
	if file != "" {
		return os.ReadFile(file)
	}
	known, err := gitssh.NewKnownHostsDb()
	if err != nil {
		return nil, fmt.Errorf("known_hosts: %w", err)
	}
	port := r.endpoint.Port
	if port <= 0 {
		port = gitssh.DefaultPort
	}
	server := net.JoinHostPort(r.endpoint.Host, strconv.Itoa(port))
	var lines []byte
	for _, key := range known.HostKeys(server) {
		if key.Cert {
			lines = append(lines, "@cert-authority "...)
		}
		lines = fmt.Appendln(lines, knownhosts.Line([]string{server}, key.PublicKey))
	}
	return lines, nil
}
