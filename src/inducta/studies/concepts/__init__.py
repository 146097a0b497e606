"""Studies of structural forms and property induction."""
