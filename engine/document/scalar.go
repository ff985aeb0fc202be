package document

import (
	"encoding"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strconv"
	"strings"
	"time"
)

func setScalar(v reflect.Value, text string) (err error) {
	switch target := v.Addr().Interface().(type) {
	case *time.Duration:
		*target, err = ParseDuration(text)
	case *fs.FileMode:
		*target, err = parseMode(text)
	case *bool:
		*target, err = ParseBool(text)
	default:
		if v.CanInt() {
			return setInt(v, text)
		}
		if v.Kind() != reflect.String {
			return fmt.Errorf("cannot decode into the Go type %s", v.Type())
		}
		v.SetString(text)
	}
	return err
}

func setText(target encoding.TextUnmarshaler, text string) (err error) {
	if t, ok := target.(*time.Time); ok { // Its own method takes RFC 3339 alone.
		*t, err = ParseTime(text)
		return err
	}
	return target.UnmarshalText([]byte(text))
}

func setInt(v reflect.Value, text string) error {
	i, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), ".0"), 10, v.Type().Bits())
	if errors.Is(err, strconv.ErrRange) {
		return fmt.Errorf("%s is out of range", text)
	}
	if err != nil {
		return fmt.Errorf("%q is not a whole number", text)
	}
	v.SetInt(i)
	return nil
}

// parseMode keeps the bits where chmod has them, so that %o prints what was typed.
func parseMode(text string) (fs.FileMode, error) {
	bits, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "0o"), 8, 12)
	if err != nil {
		return 0, fmt.Errorf("%q is not a file mode; write it in octal, as in 0644", text)
	}
	return fs.FileMode(bits), nil
}

// ParseBool takes true, yes, on, y and 1, and their opposites, in any case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "y", "1":
		return true, nil
	case "false", "no", "off", "n", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}
