"""Tools for maintainers. No command of the program imports them."""
