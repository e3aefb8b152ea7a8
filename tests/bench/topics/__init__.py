"""Each module here is loaded, and each of its functions under @benchmark is run."""
