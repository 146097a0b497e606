"""MCMC and variational inference for adaptor grammars."""
