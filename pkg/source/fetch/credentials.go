package fetch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"go.yaml.in/yaml/v3"

	"github.com/exclave-dev/exclave/pkg/fleet/document"
)

// The files of Credentials.Dir, which are the keys of a Secret.
const (
	keyDockerSecret = ".dockerconfigjson"
	keyDocker       = "config.json"
	keyHelm         = "repositories.yaml"
	keyGit          = "git-credentials"
	keyIdentity     = "identity"
	keyKnownHosts   = "known_hosts"
	keyCA           = "ca.crt"
)

// Credentials says where the logins for sources are. Each login names its server, and
// goes to no other. They are read afresh for each connection, so they can rotate.
type Credentials struct {
	// Dir stands in for the user's own files of Docker, Helm and Git.
	Dir    string
	CAFile string
}

// file returns the path of one of Dir's files, or "" if there is none.
func (c Credentials) file(key string) string {
	path := filepath.Join(c.Dir, key)
	if _, err := os.Stat(path); c.Dir == "" || errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return path
}

func (c Credentials) caFile() string { return cmp.Or(c.CAFile, c.file(keyCA)) }

// paths lists where some kind of login may be: in Dir if there is one, and else in the user's own files.
func (c Credentials) paths(keys []string, own ...string) (paths []string) {
	if c.Dir == "" {
		return own
	}
	for _, key := range keys {
		paths = append(paths, filepath.Join(c.Dir, key))
	}
	return paths
}

// readText returns nothing for a file that is not there.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, problems := document.Text(path, data)
	if problems != nil {
		return nil, fmt.Errorf("%s is not text; save it as UTF-8", path)
	}
	return text, nil
}

// inHome is "" for a user with no home, so that no file of the current folder, which may be a repository's, is taken for theirs.
func inHome(elements ...string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, filepath.Join(elements...))
}

// inVariable is a path in the folder that a variable names, or "".
func inVariable(variable string, elements ...string) string {
	if os.Getenv(variable) == "" {
		return ""
	}
	return filepath.Join(os.Getenv(variable), filepath.Join(elements...))
}

// helmFile is where Helm keeps one of its settings.
func helmFile(variable, name string) string {
	usual := inHome(".config", "helm", name)
	switch runtime.GOOS {
	case "darwin":
		usual = inHome("Library", "Preferences", "helm", name)
	case "windows":
		usual = inVariable("APPDATA", "helm", name)
	}
	return cmp.Or(os.Getenv(variable), inVariable("HELM_CONFIG_HOME", name), inVariable("XDG_CONFIG_HOME", "helm", name), usual)
}

// registryLogin is zero if there is none. It asks the credential helpers that the files name.
func (c Credentials) registryLogin(repository name.Repository) (login authn.AuthConfig, err error) {
	for _, path := range c.paths([]string{keyDockerSecret, keyDocker},
		helmFile("HELM_REGISTRY_CONFIG", "registry/config.json"),
		cmp.Or(inVariable("DOCKER_CONFIG", keyDocker), inHome(".docker", keyDocker)),
		cmp.Or(os.Getenv("REGISTRY_AUTH_FILE"), inVariable("XDG_RUNTIME_DIR", "containers", "auth.json")),
	) {
		login, failure := loginIn(path, repository.RegistryStr())
		if login != (authn.AuthConfig{}) {
			return login, nil
		}
		err = cmp.Or(err, failure)
	}
	return login, err
}

func loginIn(path, host string) (login authn.AuthConfig, err error) {
	text, err := readText(path)
	if len(text) == 0 {
		return login, err
	}
	file, err := config.LoadFromReader(bytes.NewReader(text))
	if err != nil {
		return login, fmt.Errorf("%s is not laid out as Docker's config.json", path)
	}
	keys := []string{host}
	if host == name.DefaultRegistry || host == "registry-1.docker.io" {
		keys = []string{authn.DefaultAuthKey, name.DefaultRegistry, "registry-1.docker.io", "docker.io"}
	}
	for _, key := range keys {
		found, err := file.GetAuthConfig(key)
		if err != nil {
			return login, fmt.Errorf("%s: %w", path, err)
		}
		if login == (authn.AuthConfig{}) {
			login = authn.AuthConfig{Username: found.Username, Password: found.Password, IdentityToken: found.IdentityToken, RegistryToken: found.RegistryToken}
		}
	}
	return login, nil
}

func authenticator(login authn.AuthConfig) authn.Authenticator {
	if login == (authn.AuthConfig{}) {
		return authn.Anonymous
	}
	return authn.FromConfig(login)
}

// helmLogin is an entry of Helm's repositories.yaml.
type helmLogin struct {
	URL      string `yaml:"url"`
	Username string `yaml:"username,omitempty"`
	Password string `yaml:"password,omitempty"`
	CAFile   string `yaml:"caFile,omitempty"`
	CertFile string `yaml:"certFile,omitempty"`
	KeyFile  string `yaml:"keyFile,omitempty"`
	origin   string
}

type helmRepositories struct {
	Repositories []helmLogin `yaml:"repositories"`
}

// covers reports whether a URL is at or under that of a login.
func covers(login, u *url.URL) bool {
	return originOf(login) == originOf(u) && strings.HasPrefix(u.Path+"/", strings.TrimRight(login.Path, "/")+"/")
}

// helmLogin returns the login for a page of a chart repository: the repository's own if the page is on its server, and else the page's.
func (c Credentials) helmLogin(repository, page *url.URL) (best helmLogin, err error) {
	if originOf(repository) != originOf(page) {
		repository = page
	}
	logins, err := c.helmLogins()
	for _, login := range logins {
		if u, _ := url.Parse(login.URL); covers(u, repository) && len(login.URL) > len(best.URL) {
			best = login
		}
	}
	return best, err
}

// helmLogins leaves out the repositories that are known by their URL alone.
func (c Credentials) helmLogins() (logins []helmLogin, err error) {
	path := c.paths([]string{keyHelm}, helmFile("HELM_REPOSITORY_CONFIG", keyHelm))[0]
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var file helmRepositories
	if yaml.Unmarshal(text, &file) != nil {
		return nil, fmt.Errorf("%s is not laid out as Helm's repositories.yaml", path)
	}
	for _, login := range file.Repositories {
		u, err := url.Parse(login.URL)
		if err != nil {
			continue
		}
		password, _ := u.User.Password()
		login.Username, login.Password = cmp.Or(login.Username, u.User.Username()), cmp.Or(login.Password, password)
		u.User = nil
		login.URL, login.origin = u.String(), originOf(u)
		for _, file := range login.files() {
			if *file != "" && !filepath.IsAbs(*file) {
				*file = filepath.Join(filepath.Dir(path), *file)
			}
		}
		if login.Username+login.Password+login.CAFile+login.CertFile != "" {
			logins = append(logins, login)
		}
	}
	return logins, nil
}

func (l *helmLogin) files() []*string { return []*string{&l.CAFile, &l.CertFile, &l.KeyFile} }

// gitLogin finds the first line for a repository in a file of Git's credential store.
func (c Credentials) gitLogin(repository string) (*url.Userinfo, error) {
	wanted, err := url.Parse(repository)
	if err != nil || wanted.Scheme == "ssh" {
		return nil, nil //nolint:nilerr // That is an address for SSH, which takes no password.
	}
	for _, path := range c.paths([]string{keyGit}, inHome(".git-credentials"), cmp.Or(inVariable("XDG_CONFIG_HOME", "git", "credentials"), inHome(".config", "git", "credentials"))) {
		text, err := readText(path)
		if err != nil {
			return nil, err
		}
		for line := range strings.FieldsSeq(string(text)) {
			// Git writes the colon before a port as %3a.
			user, place, _ := strings.Cut(line, "@")
			if u, err := url.Parse(user + "@" + strings.Replace(place, "%3a", ":", 1)); err == nil && u.User != nil && covers(u, wanted) {
				return u.User, nil
			}
		}
	}
	return nil, nil
}
