"""The SSH client: paramiko, made to follow the user's OpenSSH set-up.

`config` asks `ssh` how it would reach a host, and `link` connects. On the way, `trust` checks the host's key and
`login` offers the user's keys. `shell` then starts each program through the host's login shell.
"""
