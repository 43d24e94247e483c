"""Running arms on questions."""
