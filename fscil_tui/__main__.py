from fscil_tui.cli import main

main()
