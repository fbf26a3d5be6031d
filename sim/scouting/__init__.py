"""Field scouting: a utility vehicle drives to fields and round them."""
