"""Stand-ins for a language model, shared by the tests and the benchmarks."""
