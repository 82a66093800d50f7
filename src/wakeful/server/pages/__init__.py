"""What the browser shows. Python decides what is in each view; the scripts in `view/` draw it."""
