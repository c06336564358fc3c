from adbandit.cli.main import main

main()
