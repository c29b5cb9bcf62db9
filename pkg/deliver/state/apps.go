package state

import (
	"time"

	"github.com/exclave-dev/exclave/pkg/fleet"
)

// App is what a cluster stores of one App, apart from its objects.
type App struct {
	Name     string            `json:"name"`
	Settings fleet.AppSettings `json:"settings"`
	// Version is what is in force; zero until the App's first content has been taken.
	Version AppVersion `json:"version,omitzero"`
	// Status.Behind says why the content in Git is not in force.
	Status Status `json:"status"`
	// History is the last contents to have been in force, the newest first.
	History []Release `json:"history,omitempty"`
}

// AppVersion is one content of an App, and where it came from.
type AppVersion struct {
	// Content is a salted digest of the objects.
	Content string `json:"content"`
	// Revision is the one that brought the content, and Ref the commit that the App was pinned to, if any.
	Revision string `json:"revision"`
	Ref      string `json:"ref,omitempty"`
}

// Release is one content's time in force.
type Release struct {
	AppVersion
	At time.Time `json:"at"`
	// Outcome is Progressing until it is Ready or fails. Message says what failed.
	Outcome Reason `json:"outcome"`
	Message string `json:"message,omitempty"`
	// Restored is true when a rollback put it in force, not Git.
	Restored bool `json:"restored,omitempty"`
}

// AppSummary is all that the head's text says of the Apps. It is what a Pull cluster's home sees.
type AppSummary struct {
	Count int `json:"count"`
	// NotReady has an App's name as each Object, and "Reason: message" as each Detail. It leaves out suspended Apps.
	NotReady Findings `json:"notReady,omitzero"`
}
