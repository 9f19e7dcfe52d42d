"""Every stated limit. Each lies above what people really bring; docs/security.md lists them."""

MB = 1024 * 1024

# What is sent
UPLOAD_BYTES = 1024 * MB  # One request from a signed-in browser. Larger backups come by the command line.
STRANGER_BYTES = 64 * 1024  # One request from someone who is not signed in.
UPLOAD_FILES = 1_000
FORM_BYTES = 20 * MB
FORM_FIELDS = 25_000
SOCKET_FRAME_BYTES = 2 * MB
MESSAGE_CHARACTERS = 100_000

# What files hold
CARD_BYTES = 100 * MB
FILE_BYTES = 512 * MB  # Any one file, alone or out of an archive.
UNPACKED_BYTES = 16 * 1024 * MB
ARCHIVE_FILES = 200_000
COMPRESSION_RATIO = 200  # Text packs about 5 to 1 and a zip bomb about 1,000 to 1.
PICTURE_PIXELS = 40_000_000
CHAT_MESSAGES = 250_000

# What the macros of one text may do
MACRO_DEPTH = 40
MACRO_CALLS = 20_000
MACRO_CHARACTERS = 2_000_000

# How often
REQUESTS_PER_MINUTE = 3_000  # For each account, or address of a stranger. Static files are not counted.
STRANGER_POSTS_PER_MINUTE = 30  # For each address.
FRAMES_PER_MINUTE = 600  # For each socket.
SIGN_IN_FAILURES = 5
SIGN_IN_PAUSE_MINUTES = 15


class TooLarge(ValueError):
    """Input past a limit. The message says which, in words for the user."""
