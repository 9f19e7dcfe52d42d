"""The built-in model. Whatever is heavy runs in a child process, so that the site itself stays small."""
