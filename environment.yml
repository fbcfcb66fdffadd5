# What pqlab needs to run. make installs environment.lock, which `make lock` writes from this file.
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
  - pip:
      - liboqs-python==0.16.0.1
      - pyroute2==0.9.8
