"""Where things are kept: folders, URLs and catalog names, and the credentials that reach them."""
