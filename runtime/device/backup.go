package device

import "context"

// Restorable is a device that forgets everything when it restarts, and can be
// given back what was read from it.
type Restorable interface {
	Device
	// NewBackup returns an empty backup of the device.
	NewBackup() Backup
}

// Durable is a device that restarts together with its controller, which so keeps the backup on disk.
type Durable interface {
	Restorable
	// OpenBackup returns the backup that a directory holds, or an empty one. Refresh writes it there.
	OpenBackup(directory string) (Backup, error)
}

// Backup is a copy of a device's program and the classifier's
// entries. Flows and counters are no part of it. It serves one goroutine.
type Backup interface {
	// Refresh reads the device again, if it has a live model and has changed.
	Refresh(ctx context.Context) error
	// Restore writes the copy to the device if that is empty, and reports
	// whether it did. It never replaces another program or a live model.
	Restore(ctx context.Context) (bool, error)
}
