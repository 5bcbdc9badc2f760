from backtrax.cli.main import main

main()
