"""One module per command, and the framework that they share.

A job function's signature is the only declaration of its options. The command line, the batch
parser, the studio's schema and the displayed command are derived from it. `segue --help` imports
every job module, so they import NumPy, pydantic, PyAV and OpenCV only inside functions.
"""
