# What builds the agent for a Pi, on x86-64. Run `make lock` after a change.
name: pqlab-compilers-aarch64
channels:
  - conda-forge
dependencies:
  - rust=1.94.0
  - cmake=4.4.4
  - make
  - libclang=21.1.8  # bindgen cannot read libclang 22.
  - sysroot_linux-64=2.28
  - rust-std-aarch64-unknown-linux-gnu=1.94.0
  - gcc_linux-aarch64=14.3.0
  - gxx_linux-aarch64=14.3.0
  - sysroot_linux-aarch64=2.28
