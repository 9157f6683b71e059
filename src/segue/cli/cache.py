"""The `cache` command."""

from typing import Annotated

from typer import Option

from segue.core.limits import MAX_CACHE_BYTES


def manage_cache(
    clear: Annotated[
        bool, Option("--clear", metavar="", help="Remove Segue's entries, and no other files.")
    ] = False,
) -> None:
    """Show the location and size of the analysis cache."""
    from segue.core.cache import clear_cache, get_cache_directory, list_cache_entries

    sizes = list_cache_entries().values()
    usage = f"{len(sizes)} {'entry' if len(sizes) == 1 else 'entries'}, {sum(sizes) / 1e6:.1f} MB"
    if clear:
        clear_cache()
        print(f"Removed {usage}, from {get_cache_directory()}.")
    else:
        print(f"{get_cache_directory()} holds {usage} of at most {MAX_CACHE_BYTES / 1e6:.0f} MB.")
