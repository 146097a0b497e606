"""The ARPA text format of backoff n-gram models, as KenLM and SRILM use it."""
