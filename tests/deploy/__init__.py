"""`test_*.py` run in `make test`, and `check_*.py` in `make deploy-check`."""
