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

	"github.com/exclave-dev/exclave/pkg/internal/phrase"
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
