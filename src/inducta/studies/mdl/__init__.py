"""Studies of grammar induction by minimum description length."""
