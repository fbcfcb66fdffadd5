# What builds the agent for x86-64. Run `make lock` after a change.
name: pqlab-compilers-x86_64
channels:
  - conda-forge
dependencies:
  - rust=1.94.0
  - cmake=4.4.4
  - make
  - libclang=21.1.8  # bindgen cannot read libclang 22.
  - gcc_linux-64=14.4.0
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.28
