"""Vector instructions, the cache of compiled loops, and the allocator."""
