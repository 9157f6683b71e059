"""The local web front end. Its request schema derives from the jobs' signatures."""
