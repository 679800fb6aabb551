package jsonfile

import "encoding/json"

// Names reports whether the file at path says that it is of h's format.
func (h Header) Names(path string) bool {
	var found Header
	data, err := Read(path)
	return err == nil && json.Unmarshal(withoutBOM(data), &found) == nil && found.Format == h.Format
}
