from safe_plugins.cli import main

main()
