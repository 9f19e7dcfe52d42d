"""People: first run, signing in, invitations and passwords."""
