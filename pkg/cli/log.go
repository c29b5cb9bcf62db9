package cli

import (
	"context"
	"io"
	"log"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/exclave-dev/exclave/pkg/text/phrase"
)

// plainLogger writes for a person who is watching: "warning: CLUSTER: message (details)".
func plainLogger(w io.Writer) *slog.Logger {
	klog.SetLogger(logr.Discard())
	return slog.New(plainHandler{out: log.New(w, "", 0)})
}

type plainHandler struct {
	out   *log.Logger
	attrs []slog.Attr
}

func (plainHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h plainHandler) WithGroup(string) slog.Handler                  { return h }

func (h plainHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return plainHandler{h.out, slices.Concat(h.attrs, attrs)}
}

func (h plainHandler) Handle(_ context.Context, record slog.Record) error {
	line, details := record.Message, []string{}
	for _, attr := range slices.AppendSeq(slices.Clone(h.attrs), record.Attrs) {
		if attr.Key == "cluster" {
			line = attr.Value.String() + ": " + line
		} else {
			details = append(details, attr.Value.String())
		}
	}
	if record.Level >= slog.LevelWarn {
		line = "warning: " + line
	}
	if len(details) > 0 {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	h.out.Print(phrase.OneLine(line))
	return nil
}

// newLogger also takes in what the Kubernetes libraries log.
func newLogger(w io.Writer, format string, verbose bool) *slog.Logger {
	options := &slog.HandlerOptions{}
	if verbose {
		options.Level = slog.LevelDebug
	}
	var handler slog.Handler = slog.NewTextHandler(w, options)
	if format == "json" {
		handler = slog.NewJSONHandler(w, options)
	}
	libraries := logr.FromSlogHandler(handler).V(1)
	klog.SetLogger(libraries)
	runtimelog.SetLogger(libraries)
	return slog.New(handler)
}
