package journal

import (
	"bytes"
	"fmt"
	"hash/crc32"
)

// Skim returns the records about the run as a whole. Of the others it checks only the checksum and
// the number, which is far quicker than Parse. Where sound is false, Parse can say what is wrong.
func Skim(data []byte) (records []Record, sound bool) {
	var head []byte
	for seq := 1; ; seq++ {
		text, rest, whole := bytes.Cut(data, []byte{'\n'})
		if data = rest; !whole {
			return records, true
		}
		_, body, _ := bytes.Cut(text, []byte(`"record":`))
		body, closed := bytes.CutSuffix(body, []byte("}"))
		head = fmt.Appendf(head[:0], `{"v":%d,"crc32":%d,"record":{"seq":%d,`, version, crc32.ChecksumIEEE(body), seq)
		if !closed || !bytes.HasPrefix(text, head) {
			return nil, false
		}
		if bytes.Contains(body, []byte(`"event":"run.`)) {
			record, err := decode(text, seq)
			if err != nil {
				return nil, false
			}
			records = append(records, record)
		}
	}
}
