"""What several tasks share. Each joins parts of the program, as a task does, but has no YAML of its own."""
