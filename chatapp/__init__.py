"""The site, which composes the providers, lorebook and memory packages."""
