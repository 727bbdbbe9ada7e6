package main

import "os"

// garbageRoom is added to the memory that may fill between two collections. A report
// streams a quarter's runs and keeps little of them, so the collector, which goes by
// what is kept, would otherwise run hundreds of times.
const garbageRoom = 128 << 20

// ballast counts as kept while its caller holds it. It is never touched, and so is
// not resident. A user who tunes the collector gets none.
func ballast() []byte {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, garbageRoom)
}
