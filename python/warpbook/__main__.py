import os
import sys

if __name__ == "__main__":
    # `python -m` puts the working folder first, where a user's `random.py` would pass for the standard one.
    if sys.path[:1] == [os.getcwd()]:
        del sys.path[0]

    from warpbook.cli import main

    sys.exit(main())
