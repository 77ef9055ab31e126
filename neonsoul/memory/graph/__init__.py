"""The memory graph: fragments, consolidated memories, and the traits that evolve from them."""
