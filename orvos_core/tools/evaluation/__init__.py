"""Running a labelled set and scoring the masks."""
