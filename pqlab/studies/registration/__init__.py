"""The registration study: what a subscriber waits when the whole core goes post-quantum."""
