package machines

import (
	"bytes"
	"slices"
)

// bulkKeys hold nine tenths of Kerncraft's files, and nothing that a model uses.
var bulkKeys = []string{"stats", "machine state", "size per core", "size per thread", "total size", "threads"}

// hasAnchor reports whether a value starts with an anchor. The dump of a system has other ampersands.
func hasAnchor(text []byte) bool {
	return slices.ContainsFunc([]string{": &", "- &", "[&", ", &"}, func(s string) bool { return bytes.Contains(text, []byte(s)) })
}

// withoutBulk blanks the lines of each block under one of bulkKeys, which makes a large file several times
// faster to parse. Lines keep their numbers. A file with anchors is left alone, since a block may hold one.
func withoutBulk(text []byte) []byte {
	if !bytes.Contains(text, []byte("kerncraft version:")) || hasAnchor(text) {
		return text
	}
	kept := make([]byte, 0, len(text))
	skipping := -1 // the indentation of the key whose block is being skipped
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		inside := indent > skipping || indent == skipping && bytes.HasPrefix(content, []byte("- "))
		if skipping < 0 || !inside && len(bytes.TrimSpace(content)) > 0 {
			skipping = -1
			if key, _, ok := bytes.Cut(content, []byte(":")); ok && slices.Contains(bulkKeys, string(key)) {
				skipping = indent
			}
		}
		if skipping >= 0 {
			line = []byte("\n")
		}
		kept = append(kept, line...)
	}
	return kept
}
