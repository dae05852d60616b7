package hold

const (
	marksFile    = "jobs.json"
	marksVersion = 1
)

// Mark says whether a job that began to change the cluster has finished.
type Mark struct {
	// Serial grows with each change of the mark, so that a host which was away does not bring back an old one.
	Serial     int    `json:"serial"`
	Unfinished bool   `json:"unfinished"`
	Command    string `json:"command,omitempty"` // finishes the job
	Origin     string `json:"origin,omitempty"`  // what the job set out to replace
}

// Marks are by job. Where its runs have different subjects, a space and one of those follow its name.
type Marks map[string]Mark

// Merge takes the other marks that are later.
func (m Marks) Merge(others Marks) {
	for job, other := range others {
		if other.Serial > m[job].Serial {
			m[job] = other
		}
	}
}

type storedMarks struct {
	Version int   `json:"version"`
	Jobs    Marks `json:"jobs"`
}

// Marks returns those of this host.
func (s Store) Marks() (Marks, error) {
	stored, err := read(s, marksFile, func(stored storedMarks) bool { return stored.Version == marksVersion })
	if stored == nil {
		return nil, err
	}
	return stored.Jobs, nil
}

// WriteMarks is for the run that has the hold.
func (s Store) WriteMarks(marks Marks) error {
	return s.write(marksFile, storedMarks{marksVersion, marks})
}
