"""Real harnesses, one scripted model and no network. See `install.sh` and `isolate.sh`."""
