import sys

from tcpwhy.cli import main

sys.exit(main())
