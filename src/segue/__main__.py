"""`python -m segue` runs the command."""

from segue.cli.app import main

main()
