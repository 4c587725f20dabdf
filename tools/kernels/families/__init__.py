"""One module for each kind of kernel. Importing it registers its problems."""
