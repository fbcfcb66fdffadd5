# The subscriber database of the testbed `5g`. Run `make lock` after a change.
name: pqlab-mongodb
channels:
  - conda-forge
dependencies:
  - mongodb=8.3.7
  - libcurl>=8
