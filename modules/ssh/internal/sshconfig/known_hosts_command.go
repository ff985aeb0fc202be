package sshconfig

// A KeyQuery holds the tokens that only a KnownHostsCommand has: %H, %I, %t, %K and %f.
type KeyQuery struct{ Name, Reason, Type, Key, Fingerprint string }

func (l *lookup) knownHostsCommand() func(KeyQuery) ([]string, error) {
	words := l.list("knownhostscommand")
	if words == nil || l.is("knownhostscommand", "none") {
		return nil
	}
	return func(q KeyQuery) ([]string, error) {
		if err := l.checkNames(words[0]); err != nil {
			return nil, err
		}
		own := map[string]string{"%H": q.Name, "%I": q.Reason, "%t": q.Type, "%K": q.Key, "%f": q.Fingerprint}
		argv := []string{words[0]}
		for _, word := range words[1:] {
			word, err := expand(tokenOrVariable, word, func(name string) (string, bool) {
				if value, ok := own[name]; ok {
					return value, true
				}
				return l.token(name)
			})
			if err != nil {
				return nil, err
			}
			argv = append(argv, word)
		}
		return argv, nil
	}
}
