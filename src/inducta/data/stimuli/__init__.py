"""Reading and tokenizing the sentences, texts and test suites that models are evaluated on."""
