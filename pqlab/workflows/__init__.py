"""The jobs that span studies, such as building the paper or checking a testbed."""
