# What the checks need beside ../environment.yml. Run `make lock` after a change.
name: pqlab-checks
channels:
  - conda-forge
dependencies:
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
      # The import rules in pyproject.toml
      - import-linter==2.18
      - grimp==3.21
      # The test of JupyterLab
      - playwright==1.66.1
      - greenlet==3.5.6
