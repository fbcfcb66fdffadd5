# Everything that pqlab needs, compilers included. `make env` installs it into .conda/.
name: pqlab
channels:
  - conda-forge
dependencies:
  - python=3.13.16
  - pip=26.2.1
  - hatchling=1.32.4
  - editables=0.6
  # Notebooks and the paper
  - jupyterlab=4.6.4
  - ipykernel=7.4.0
  - ipywidgets=8.1.9
  - papermill=2.7.0
  - typst-py=0.15.1
  # Analysis
  - numpy=2.5.4
  - pandas=3.0.6
  - pyarrow=25.0.0
  - scipy=1.18.1
  - statsmodels=0.15.0
  - matplotlib-base=3.11.2
  - seaborn-base=0.13.2
  # Running campaigns
  - paramiko=5.0.0
  - pydantic=2.13.4
  - pymongo=4.17.0
  - pyyaml=6.0.3
  - tqdm=4.70.1
  - typer=0.27.3
  # The loopback testbed, and the peer for interoperability tests
  - openssh=10.5p1
  - nss_wrapper=1.1.16
  - openssl=3.6.5
  - util-linux=2.40.4
  # The agent. bindgen cannot read libclang 22.
  - rust=1.94.0
  - gcc_linux-64=14.4.0
  - gxx_linux-64=14.4.0
  - sysroot_linux-64=2.28
  - cmake=4.4.4
  - libclang=21.1.8
  # Checks
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - hypothesis=6.170.1
  - nbval=0.11.0
  - h2=4.4.1
  - pypdf=6.14.2
  - ruff=0.16.9
  - mypy=1.20.0
  - types-paramiko=4.0.0.20260322
  - types-pyyaml=6.0.12.20260815
  - types-tqdm=4.67.0.20250809
  - pip:
      - liboqs-python==0.16.0.1
      - pyroute2==0.9.8
      # The import rules in pyproject.toml
      - import-linter==2.18
      - grimp==3.21
      # The test of JupyterLab
      - playwright==1.66.1
      - greenlet==3.5.6
