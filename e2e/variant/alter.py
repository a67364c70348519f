"""Makes one change to the Baton that is installed in an image."""

import json
import py_compile
import sys
from pathlib import Path

import baton
from baton.cli.local.variants import Replace, alter

change, package = Replace(*json.loads(sys.argv[1])), Path(baton.__file__).parent
alter(package.parent, change)
py_compile.compile(str(package / change.file), doraise=True)
