from medlex.cli import main

main()
