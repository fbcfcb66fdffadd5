"""What the studies of TLS handshakes share: measuring one trial, reducing its rows, and labelling the results."""
