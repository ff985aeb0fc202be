package host

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Kernels returns the running kernel, and the newest installed one of its flavour if that is newer.
func Kernels(ctx context.Context, r Runner) (running, newer string, err error) {
	found, err := ask(ctx, r, kernelsScript, nil)
	if err != nil {
		return "", "", err
	}
	running = found.one("running")
	return running, newerKernel(running, found["installed"]), nil
}

var (
	// A release is numbers, then perhaps a distribution's tag, then the flavour:
	// 6.1.0-18-cloud-amd64, 6.12.38+deb13+1-amd64, 5.14.0-427.13.1.el9_4.x86_64.
	kernelPattern = regexp.MustCompile(`^(\d[\d.-]*)(?:(?:\+?(?:deb|bpo)|el|fc|amzn)([\d_.+]*))?(.*)$`)
	numberPattern = regexp.MustCompile(`\d+`)
)

func newerKernel(running string, installed []string) string {
	newest, flavour := parseKernel(running)
	newer := ""
	for _, release := range installed {
		if version, f := parseKernel(release); f == flavour && slices.Compare(version, newest) > 0 {
			newest, newer = version, release
		}
	}
	return newer
}

func parseKernel(release string) (version []int, flavour string) {
	parts := kernelPattern.FindStringSubmatch(release)
	if parts == nil {
		return nil, release
	}
	// The tag only breaks a tie, so it stands behind a mark that is less than any number.
	return slices.Concat(numbers(parts[1]), []int{-1}, numbers(parts[2])), strings.TrimLeft(parts[3], "-.")
}

func numbers(text string) (all []int) {
	for _, digits := range numberPattern.FindAllString(text, -1) {
		number, _ := strconv.Atoi(digits) // too large a number becomes the largest
		all = append(all, number)
	}
	return all
}
