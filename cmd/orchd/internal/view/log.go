package view

import (
	"io"
	"time"

	"github.com/rs/zerolog"
)

// NewLog turns zerolog's records into lines that look like those of a run, among which they stand.
func NewLog(w io.Writer, color bool) io.Writer {
	style := Style{Color: color}
	labels := map[any]string{zerolog.LevelWarnValue: style.paint(yellow, "Warning:"), zerolog.LevelErrorValue: style.paint(red, "Error:")}
	return zerolog.ConsoleWriter{
		Out: w, NoColor: !color, TimeFormat: time.TimeOnly + " ",
		FormatLevel: func(level any) string { return labels[level] },
		FormatMessage: func(message any) string {
			text, _ := message.(string)
			return clean(text)
		},
	}
}
