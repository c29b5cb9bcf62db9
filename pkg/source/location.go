package source

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/transport"
)

// address is a parsed location: a server's endpoint, or else a folder.
type address struct {
	endpoint *transport.Endpoint
	dir      string
	fileURL  bool
	// public is the location as it may be shown and stored.
	public string
}

var scpLike = regexp.MustCompile(`^[\w.~-]+@[\w.-]+:.`)

func parseLocation(location string) (address, error) {
	if !strings.Contains(location, "://") {
		if _, err := os.Stat(location); err == nil || !scpLike.MatchString(location) {
			return address{dir: location, public: location}, nil
		}
		endpoint, err := transport.NewEndpoint(location)
		if err != nil || endpoint.Protocol != "ssh" {
			return address{}, fmt.Errorf("%s is not a Git address; write git@HOST:REPOSITORY or ssh://git@HOST/REPOSITORY", location)
		}
		return address{endpoint: endpoint, public: location}, nil
	}

	// The parser's errors quote the URL, and an "@" past the host is the end of a
	// password that the parser took for something else.
	malformed := errors.New("the Git URL is malformed; percent-encode any special characters in it, or keep the password in " + envPassword)
	u, err := url.Parse(location)
	if err != nil {
		return address{}, malformed
	}
	if u.Scheme == "file" {
		return address{dir: u.Host + u.Path, fileURL: true, public: location}, nil
	}
	if u.Scheme != "https" && u.Scheme != "http" && u.Scheme != "ssh" {
		return address{}, fmt.Errorf("a Git URL starts with https://, http://, ssh://, file:// or git@, not %s://", u.Scheme)
	}
	endpoint, err := transport.NewEndpoint(location)
	if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return address{}, malformed
	}
	if u.RawQuery != "" || u.Fragment != "" {
		return address{}, errors.New("a Git URL takes no ? or # part; name a branch, tag or commit with --ref")
	}
	if u.Scheme == "ssh" && u.User != nil {
		u.User = url.User(u.User.Username())
	} else {
		u.User = nil // over HTTP the user name is often the token
	}
	return address{endpoint: endpoint, public: u.String()}, nil
}
