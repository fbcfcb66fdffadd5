"""`pqlab testbed init`: look at some hosts, and write their testbed file."""
