package contract

const (
	// UITokenVariable keeps the web page's token off the command line, where any user could read it.
	UITokenVariable = "EXCLAVE_UI_TOKEN"
	// ShortestUIToken is too long to guess, since nothing limits how often one may try.
	ShortestUIToken = 16
)
