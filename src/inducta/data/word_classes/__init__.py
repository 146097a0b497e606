"""Word classes induced from context and spelling."""
