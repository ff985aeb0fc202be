package view

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Hang fills a paragraph that begins at a column, and indents its further lines to that column.
func Hang(paragraph string, width, column int) string {
	rows := Style{Width: width - column}.fold(oneLine(paragraph), "")
	return strings.Join(rows, "\n"+strings.Repeat(" ", column))
}

// Definitions lays out terms, each with its meaning beside it.
func Definitions(rows [][2]string, width int) string {
	column := 0
	for _, row := range rows {
		column = max(column, ansi.StringWidth(row[0])+4)
	}
	var text strings.Builder
	for _, row := range rows {
		text.WriteString(strings.TrimRight(pad("  "+oneLine(row[0]), column)+Hang(row[1], width, column), " ") + "\n")
	}
	return text.String()
}
