"""What `morphs` adds to boundaries: labels, underlying forms, paradigms and suggestions."""
