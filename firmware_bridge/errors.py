"""The error that users are meant to read."""


class SkerryError(ValueError):
    """Something that the user can put right. The message is one line, and names the cause."""
