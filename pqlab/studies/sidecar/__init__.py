"""The sidecar study: post-quantum proxies between the functions of a 5G core."""
