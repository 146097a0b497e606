"""Grammar induction: scores, search, model comparison, posterior sampling and constituency."""
