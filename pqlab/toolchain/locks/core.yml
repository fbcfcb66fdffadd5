# What builds and surrounds the sidecar study's core. Run `make lock` after a change.
name: pqlab-core
channels:
  - conda-forge
dependencies:
  - go-nocgo=1.26.3
  - mongodb=8.3.7
  - socat=1.8.1.3
  - prometheus=2.34.0
