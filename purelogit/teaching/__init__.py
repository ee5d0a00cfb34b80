"""Material for a course: the interactive lesson and the graded lab."""
