from orvos_core.cli import main

main()
